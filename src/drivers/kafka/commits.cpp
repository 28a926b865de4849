#include "drivers/kafka/commits.hpp"

#include <cstring>

namespace millrace::kafka {
namespace {

constexpr std::chrono::milliseconds after_failure{100};

}  // namespace

void Commits::begin(const Places& places, const Patience& patience) {
    const auto list = topics_.list({});
    for (const auto& [partition, place] : places) topics_.add(list, partition).offset = place.offset;
    const EventQueue answers{rd_kafka_queue_new(client_.get())};
    auto code = rd_kafka_commit_queue(client_.get(), list.get(), answers.get(), nullptr, nullptr);
    if (code == ok) {
        const auto answer = await(answers.get(), patience);
        code = answer ? outcome(rd_kafka_event_error(answer.get()), rd_kafka_event_topic_partition_list(answer.get()))
                      : RD_KAFKA_RESP_ERR__TIMED_OUT;
    }
    if (code != ok) throw error_from(code).with_context("cannot commit where the group starts");
}

Instant Commits::step(Instant now) {
    if (refusal_) throw Error{*refusal_};
    if (open_ > 0) return never;
    if (now < due_) return due_;
    if (send()) {
        due_ = now + interval_;
    } else {
        hurried_ = false;
    }
    return never;
}

bool Commits::send() {
    const auto list = topics_.list({});
    for (auto& [partition, place] : holdings_.places()) {
        if (!notes_fit_) place.finished.clear();
        const auto note = place.note();
        const auto& known = confirmed_[partition];
        if (known.offset == place.offset && known.note() == note) continue;
        auto& entry = topics_.add(list, partition);
        entry.offset = place.offset;
        if (note.empty()) continue;
        entry.metadata =
            std::memcpy(rd_kafka_mem_malloc(client_.get(), note.size() + 1), note.c_str(), note.size() + 1);
        entry.metadata_size = note.size();
    }
    if (list->cnt == 0) return false;
    ++open_;
    sent_since_hurry_ = true;
    const auto answer = [](rd_kafka_t*, Code code, rd_kafka_topic_partition_list_t* sent, void* self) {
        static_cast<Commits*>(self)->answered(code, sent);
    };
    const auto code = rd_kafka_commit_queue(client_.get(), list.get(), queue_, answer, this);
    if (code != RD_KAFKA_RESP_ERR_NO_ERROR) answered(code, nullptr);
    return true;
}

void Commits::hurry() {
    hurried_ = true;
    sent_since_hurry_ = false;
    due_ = {};
}

void Commits::answered(Code code, const rd_kafka_topic_partition_list_t* list) {
    --open_;
    code = outcome(code, list);
    if (code == RD_KAFKA_RESP_ERR_NO_ERROR) {
        for (auto& [partition, place] : places_in(topics_, list)) confirmed_[partition] = std::move(place);
        if (sent_since_hurry_) hurried_ = false;
        return;
    }
    due_ = deadline_in(after_failure);
    if (code == RD_KAFKA_RESP_ERR_OFFSET_METADATA_TOO_LARGE) notes_fit_ = false;
    if (const auto error = error_from(code); error.code() == ErrorCode::denied)
        refusal_ = error.with_context("cannot commit");
}

}  // namespace millrace::kafka
