#include "exec/session.hpp"

#include <fmt/core.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>

#include "core/text.hpp"

namespace millrace::child {
namespace {

using namespace std::chrono_literals;

// A line that has been sent cannot be taken back, so a child earns each one that it is sent ahead with a run of quick
// answers, and loses them all at the first line that is late.
constexpr std::size_t deepest = 128;
constexpr std::size_t streak_for_each = 16;
constexpr auto quick = 1ms;
constexpr auto late = 50ms;
constexpr auto streak_lasts = 1s;

/// With this many lines ahead of it, a child is left to write a few answers before we wake for them.
constexpr std::size_t worth_a_nap = 8;
constexpr auto nap = 50us;

/// Until a new child first reads, this much of its time counts toward no timeout.
constexpr auto time_to_start = 30s;

constexpr auto hint_after = 10s;

[[noreturn]] void out_of_step(const std::string& what) { throw Error{ErrorCode::undecodable, what}; }

}  // namespace

Session::Session(const Names& command, const std::vector<std::string>& variables, Report report)
    : report_(std::move(report)), wake_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "an eventfd", "opening it") {
    make_non_blocking(*input_.writer);
    make_non_blocking(*output_.reader);
    process_.emplace(command, variables, Process::Files{input_.reader->get(), output_.writer->get()});
    output_.writer.reset();
    pump_ = std::thread{&Session::pump, this};
}

Session::~Session() {
    {
        const std::scoped_lock lock{mutex_};
        closing_ = true;
    }
    wake();
    pump_.join();
}

void Session::wake() const { eventfd_write(wake_.get(), 1); }

std::optional<Session::End> Session::end() const {
    const std::scoped_lock lock{mutex_};
    return end_;
}

std::optional<Answer> Session::ask(const Call& call, std::string_view line, std::size_t members, std::string_view id,
                                   Context* later) {
    std::unique_lock lock{mutex_};
    while (!end_ && open_ >= (later != nullptr ? depth_ : std::min<std::size_t>(depth_, 1))) {
        changed_.wait_for(lock, tick);
        if (call.stopping() || call.cancelled()) return std::nullopt;
        call.restart_timeout();
    }
    if (end_) return std::nullopt;

    const bool defer = later != nullptr && depth_ > 1;
    const bool first = arrivals_.empty();
    const auto start = std::exchange(bytes_asked_, bytes_asked_ + line.size() + 1);
    outbox_.append(line).push_back('\n');
    arrivals_.push_back({call, members, std::string{id}, start, bytes_asked_, Clock{}.now(),
                         defer ? std::optional{later->defer()} : std::nullopt});
    ++open_;
    lock.unlock();
    if (first) wake();
    if (defer) return Answer{};

    lock.lock();
    changed_.wait(lock, [this] { return open_ == 0; });
    return std::exchange(awaited_, {});
}

void Session::pump() noexcept {
    auto cause = Cause::out_of_step;
    std::string fault;
    try {
        cause = converse();
    } catch (const std::exception& error) {
        fault = error.what();
    }
    finish(cause, fault);
}

Session::Cause Session::converse() {
    while (true) {
        collect();
        write_some();
        std::array<pollfd, 3> files{{{wake_.get(), POLLIN, 0},
                                     {output_.reader ? output_.reader->get() : -1, POLLIN, 0},
                                     {unsent_.empty() ? -1 : input_.writer->get(), POLLOUT, 0}}};
        if (questions_.size() >= worth_a_nap && unsent_.empty()) std::this_thread::sleep_for(nap);
        process_->wait(questions_.empty() && leave_by_ == never ? std::nullopt : std::optional{tick}, files);
        if (files[0].revents != 0) wake_.drain();
        if (process_->exited()) {
            for (int reads = 0; reads < 16 && read_answers(); ++reads) {
            }
            return Cause::exit;
        }
        if (files[1].revents != 0) read_answers();
        if (const auto cause = watch(Clock{}.now())) return *cause;
    }
}

void Session::collect() {
    const std::scoped_lock lock{mutex_};
    if (questions_.empty() && !arrivals_.empty()) {
        if (arrivals_.front().asked - busy_since_ > streak_lasts) streak_ = 0;
        busy_since_ = std::max(busy_since_, arrivals_.front().asked);
    }
    std::ranges::move(arrivals_, std::back_inserter(questions_));
    arrivals_.clear();
    unsent_.empty() ? unsent_.swap(outbox_) : void(unsent_.append(outbox_));
    outbox_.clear();
    if (closing_ && input_.writer && unsent_.empty()) input_.writer.reset();
    if (closing_ || !output_.reader) leave_by_ = std::min(leave_by_, deadline_in(patience));
}

void Session::write_some() {
    if (unsent_.empty()) return;
    const auto count = write(input_.writer->get(), &unsent_[unsent_from_], unsent_.size() - unsent_from_);
    if (count <= 0) return;
    bytes_written_ += count;
    unsent_from_ += count;
    if (unsent_from_ * 2 >= unsent_.size()) unsent_.erase(0, std::exchange(unsent_from_, 0));
}

std::uint64_t Session::bytes_read() const {
    int waiting = 0;
    ioctl(input_.reader->get(), FIONREAD, &waiting);
    return bytes_written_ - waiting;
}

bool Session::read_answers() {
    const auto count = read_some(output_.reader, unread_);
    if (unread_.size() > largest_answer) out_of_step("wrote a line of over " + format_bytes(largest_answer));
    if (unread_.find('\n', unread_.size() - count) == npos) return count > 0;

    // An answer too many may be any of them, so none that came with it is believed.
    const auto read = bytes_read();
    std::vector<Answer> answers;
    std::optional<std::string> stray;
    std::size_t from = 0;
    for (auto to = unread_.find('\n'); to != npos; from = to + 1, to = unread_.find('\n', from)) {
        try {
            answers.push_back(Answer::parse(std::string_view{unread_}.substr(from, to - from)));
        } catch (const Error& error) {
            stray = error.what();
            break;
        }
        check(answers.back(), answers.size() - 1, read);
    }
    unread_.erase(0, from);

    answers_ += answers.size();
    note_pace(answers.size(), Clock{}.now());
    for (auto& answer : answers) settle_first(std::move(answer));
    if (stray) {
        pass_on(STDOUT_FILENO, std::string_view{unread_}.substr(0, unread_.rfind('\n') + 1));
        out_of_step(fmt::format("wrote a line that is not an answer ({})", *stray));
    }
    if (questions_.empty()) process_->forget_errors();

    std::unique_lock lock{mutex_};
    open_ -= std::exchange(settled_, 0);
    depth_ = 1 + streak_ / streak_for_each;
    const bool room = open_ <= depth_ / 2;
    lock.unlock();
    if (room) changed_.notify_one();
    return true;
}

void Session::check(const Answer& answer, std::size_t position, std::uint64_t read) {
    // The line's own end is allowed to go unread, as it does by a reader of JSON values.
    if (position >= questions_.size() || questions_[position].end - 1 > read) {
        out_of_step(answers_ == 0 ? "wrote more lines than it had read"
                                  : "wrote more lines than it had read, so earlier messages may have been given each "
                                    "other's answers");
    }
    const auto& question = questions_[position];
    if (!answer.members.empty() && answer.members.size() != question.members) {
        out_of_step(question.members == 0
                        ? "answered one message with a list"
                        : fmt::format("gave {} answers to a batch of {}", answer.members.size(), question.members));
    }
    if (question.members == 0) {
        if (answer.id && *answer.id != question.id) out_of_step("answered with the id of some other message");
        if (!answer.id && gives_ids_) out_of_step("wrote a line with no id, though its answers have one");
        gives_ids_ = answer.id.has_value();
    }
    // An empty line is the likeliest thing to be printed by mistake.
    if (answer.outcome.is_ok() && std::exchange(acks_are_blank_, answer.blank) == !answer.blank) {
        out_of_step("wrote both empty lines and other acks, so the empty ones may be no answers at all");
    }
}

void Session::note_pace(std::size_t answers, Instant now) {
    if (answers == 0) return;
    streak_ = now - busy_since_ < quick * static_cast<int>(answers)
                  ? std::min(streak_ + answers, (deepest - 1) * streak_for_each)
                  : streak_ - std::min(streak_, streak_for_each);
    busy_since_ = now;
}

void Session::settle_first(std::optional<Answer> answer) {
    if (auto& completion = questions_.front().completion) {
        completion->complete(answer ? answer->conclude(*completion) : Outcome::release());
    } else {
        const std::scoped_lock lock{mutex_};
        awaited_ = std::move(answer);
    }
    questions_.pop_front();
    ++settled_;
}

std::optional<Session::Cause> Session::watch(Instant now) {
    if (now >= leave_by_) return Cause::closed;
    if (questions_.empty() || now - looked_ < tick / 2) return std::nullopt;
    looked_ = now;
    const auto& first = questions_.front();
    if (first.call.cancelled()) return Cause::cancel;

    if (answers_ == 0 && now - born_ < time_to_start && bytes_read() == 0) busy_since_ = now;
    if (const auto timeout = first.call.timeout()) {
        // The runtime times a message from when it was handed to us, and we from when the child could begin on it.
        if (now - busy_since_ >= *timeout) return Cause::timeout;
        if (now - busy_since_ < tick) first.call.restart_timeout();
        restart_waiting_timeouts();
    }
    if (now - first.asked > late && std::exchange(streak_, 0) > 0) {
        const std::scoped_lock lock{mutex_};
        depth_ = 1;
    }
    if (answers_ == 0 && now - busy_since_ > hint_after && !std::exchange(hinted_, true)) {
        report_(LogLevel::warning,
                fmt::format("the command has given no answer in {}; unless it is still at work, make "
                            "it flush stdout after each line",
                            format_duration(hint_after)));
    }
    return std::nullopt;
}

void Session::restart_waiting_timeouts() {
    for (std::size_t i = 1; i < questions_.size(); ++i) questions_[i].call.restart_timeout();
}

void Session::finish(Cause cause, std::string_view fault) {
    const auto read = bytes_read();
    bool expected = false;
    {
        const std::scoped_lock lock{mutex_};
        depth_ = 0;
        expected = closing_;
    }
    collect();
    const bool abandoned = process_->abandoned();
    process_->end([this] { restart_waiting_timeouts(); });

    End end{.progress = answers_ > 0 ? Progress::answered
                        : read > 0   ? Progress::read
                                     : Progress::none,
            .reason = process_->reason(),
            .out_of_step = cause == Cause::out_of_step};
    if (cause == Cause::timeout) {
        end.reason = process_->reason("timed out after " + format_duration(*questions_.front().call.timeout()));
    } else if (cause == Cause::out_of_step) {
        end.reason = fmt::format("the command {}; print everything but answers to stderr", fault);
    } else if (cause == Cause::closed) {
        end.reason = process_->reason("closed its stdout");
    }
    // One that exits with 0 after some answers has retired, perhaps with the next lines in its buffer.
    const bool retired = cause == Cause::exit && process_->exit_code() == 0 && answers_ > 0;
    const bool innocent = retired || abandoned || cause == Cause::cancel;
    const bool blame = !innocent && !questions_.empty() && read > questions_.front().start;
    process_.reset();

    if (end.out_of_step) {
        report_(LogLevel::error, end.reason);
    } else if (!blame && !innocent && !expected) {
        report_(LogLevel::warning, "a stream child ended with no message in hand: " + end.reason);
    }
    if (blame) settle_first(Answer{Outcome::error(end.reason)});
    while (!questions_.empty()) settle_first(std::nullopt);
    const std::scoped_lock lock{mutex_};
    open_ = 0;
    end_ = std::move(end);
    changed_.notify_one();
}

}  // namespace millrace::child
