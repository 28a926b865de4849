#include "runtime/batch.hpp"

#include <millrace/batch.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <mutex>

#include "client/draft.hpp"
#include "core/refuse.hpp"
#include "runtime/dispatch.hpp"
#include "runtime/parts.hpp"

namespace millrace {
namespace detail {

/// One call of a batch handler.
struct Batch {
    struct Member {
        Attempt* attempt = nullptr;
        bool decided = false;
        std::unique_ptr<Context> context{};
    };

    /// Keeps every member open until the batch and each of its publishes has let go, so that a publish costs the same
    /// however many members there are.
    class Publishes {
    public:
        explicit Publishes(const Batch& batch) : handler_(batch.handler) {
            for (const auto& member : batch.members) attempts_.push_back(open_part(*member.attempt, Part::publish));
        }
        Publishes(const Publishes&) = delete;
        Publishes& operator=(const Publishes&) = delete;

        ~Publishes() {
            const auto fault = fault_of(handler_, error_ ? &*error_ : nullptr);
            for (const auto& attempt : attempts_) close_part(attempt, Part::publish, fault);
        }

        void fail(const Error& error) {
            std::call_once(failed_, [&] { error_ = error; });
        }

    private:
        std::size_t handler_;
        Attempts attempts_;
        std::once_flag failed_;
        std::optional<Error> error_;
    };

    Member& at(std::size_t index) {
        if (index >= members.size()) refuse(fmt::format("a batch of {} has no member {}", members.size(), index));
        return members[index];
    }

    Cancel cancelled() const {
        auto why = Cancel::none;
        for (const auto& member : members) why = std::max(why, member.attempt->cancel.load());
        return why;
    }

    const Attempt& any;  ///< For what all have in common. It stays even if it leaves `members`.
    std::size_t handler = 0;
    std::vector<Member> members{};
    std::optional<std::stop_source> stop_source{};
    std::shared_ptr<Publishes> publishes{};
};

void run_batch(std::span<const std::shared_ptr<Attempt>> attempts) {
    const auto& plan = *attempts.front()->plan;
    const auto handler =
        std::ranges::find_if(plan.handlers, [](const Handler& each) { return each.callable.call_batch != nullptr; });
    Batch batch{*attempts.front(), static_cast<std::size_t>(handler - plan.handlers.begin())};
    batch.members.reserve(attempts.size());
    for (const auto& attempt : attempts) {
        // The broker took it back while it waited, so another worker may have it by now.
        if (attempt->cancel == Cancel::lost) {
            add_fault(*attempt, {.handler = batch.handler});
        } else {
            batch.members.push_back({attempt.get()});
        }
    }

    auto context = Access::make<BatchContext>(batch);
    Fault result{.handler = batch.handler};
    try {
        result.outcome = handler->callable.call_batch(context);
        if (batch.stop_source && !handler->callable.returns_outcome && batch.cancelled() != Cancel::none) {
            result.outcome = cut_short(plan, batch.cancelled());
        }
    } catch (...) {
        result = fault_thrown(batch.handler, nullptr);
    }
    // One member's loss fires the token of all, and is no fault of the others.
    if (batch.stop_source && batch.cancelled() == Cancel::lost && result.outcome.kind() == Outcome::Kind::error) {
        result = {.handler = batch.handler};
    }
    if (result.outcome.is_ok()) return;
    for (const auto& member : batch.members) {
        if (!member.decided) add_fault(*member.attempt, result);
    }
}

}  // namespace detail

std::size_t BatchContext::size() const noexcept { return batch_->members.size(); }
const Message& BatchContext::message(std::size_t index) const { return batch_->at(index).attempt->message; }
std::string_view BatchContext::handle() const noexcept { return batch_->any.plan->name; }
int BatchContext::slot() const noexcept { return batch_->any.slot; }

void BatchContext::complete(std::size_t index, Outcome outcome) {
    auto& member = batch_->at(index);
    member.decided = true;
    if (!outcome.is_ok()) detail::add_fault(*member.attempt, {batch_->handler, std::move(outcome)});
}

Context& BatchContext::member(std::size_t index) {
    auto& member = batch_->at(index);
    if (member.context) return *member.context;
    // NOLINTNEXTLINE(modernize-make-unique): a Context cannot be moved
    member.context.reset(new Context(detail::Access::make<Context>(member.attempt, batch_->handler)));
    return *member.context;
}

std::stop_token BatchContext::stopping() const {
    for (const auto& member : batch_->members) member.attempt->saw_stopping.store(true, std::memory_order_relaxed);
    return batch_->any.station->stopping();
}

std::stop_token BatchContext::stop_token() const {
    auto& source = batch_->stop_source;
    if (source) return source->get_token();
    source.emplace();
    batch_->any.station->change([&](detail::Flow&) {
        for (const auto& member : batch_->members) member.attempt->batch_stop_source = source;
    });
    if (batch_->cancelled() != detail::Cancel::none) source->request_stop();
    return source->get_token();
}

detail::Source BatchContext::source(std::size_t index) const {
    return message(index).source(!batch_->any.plan->handlers[batch_->handler].event.empty());
}

void BatchContext::drop(std::size_t index) {
    auto& attempt = *batch_->at(index).attempt;
    detail::add_fault(attempt, detail::fault_thrown(batch_->handler, &attempt));
    batch_->members.erase(batch_->members.begin() + static_cast<std::ptrdiff_t>(index));
}

void BatchContext::send(std::string_view handle, detail::Body&& body, const PublishOptions& options) const {
    using detail::Publisher;
    detail::Draft draft{*batch_->any.plan->find_handle(handle)->route(), body, options};
    auto& publisher = draft.address();
    if (!batch_->publishes) batch_->publishes = std::make_shared<detail::Batch::Publishes>(*batch_);
    publisher.send(draft.take(), Publisher::Room::wait, Publisher::Listener::ours,
                   [publishes = batch_->publishes](const Error* error) {
                       if (error != nullptr) publishes->fail(*error);
                   });
}

}  // namespace millrace
