#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <mutex>
#include <optional>
#include <thread>

#include "core/clock.hpp"
#include "exec/answer.hpp"
#include "exec/call.hpp"
#include "exec/process.hpp"

namespace millrace::child {

/// The life of one stream child, and the thread that talks to it. Answers are matched to lines by their order.
/// One slot uses it.
class Session {
public:
    /// How far the child had got when it ended.
    enum class Progress { none, read, answered };

    struct End {
        Progress progress = Progress::none;
        std::string reason;
        bool out_of_step = false;  ///< It wrote a line that was no message's answer.
    };

    /// Throws Error if the child cannot be started.
    Session(const Names& command, const std::vector<std::string>& variables, Report report);
    Session(const Session&) = delete;
    Session& operator=(const Session&) = delete;

    /// Closes the child's stdin, and ends it unless it leaves.
    ~Session();

    /// Sends the line, and waits for its answer: a list, if any, has `members` of them. With `later`, and while the
    /// child is fast, it may instead defer that context and give `ok` at once.
    /// Empty if the child has ended through no fault of this line's, or the call is cancelled before its turn.
    std::optional<Answer> ask(const Call& call, std::string_view line, std::size_t members, std::string_view id,
                              Context* later);

    /// Empty while the child lives.
    std::optional<End> end() const;

private:
    /// A line that has no answer yet.
    struct Question {
        Call call;
        std::size_t members = 0;
        std::string id;
        std::uint64_t start = 0, end = 0;  // Its place in all that the child is sent.
        Instant asked;
        std::optional<Completion> completion;  // Without one, the slot is waiting.
    };

    enum class Cause { exit, timeout, cancel, out_of_step, closed };

    // These run on the pump's thread.
    void pump() noexcept;
    Cause converse();
    void collect();
    void write_some();
    bool read_answers();
    void check(const Answer& answer, std::size_t position, std::uint64_t read);
    void note_pace(std::size_t answers, Instant now);
    std::optional<Cause> watch(Instant now);
    void restart_waiting_timeouts();
    void finish(Cause cause, std::string_view fault);
    void settle_first(std::optional<Answer> answer);
    std::uint64_t bytes_read() const;

    void wake() const;

    const Report report_;
    // We keep the child's end of its input open too: writing can raise no SIGPIPE, and we can see what it has not read.
    Pipe input_, output_;
    const Descriptor wake_;
    std::optional<Process> process_;

    mutable std::mutex mutex_;  // Guards this group.
    std::condition_variable changed_;
    std::string outbox_;
    std::deque<Question> arrivals_;
    std::uint64_t bytes_asked_ = 0;
    std::size_t open_ = 0;   // Questions, wherever they are.
    std::size_t depth_ = 1;  // The most that may be open.
    std::optional<Answer> awaited_;
    std::optional<End> end_;
    bool closing_ = false;

    // The pump's own.
    std::deque<Question> questions_;
    std::string unsent_, unread_;
    std::size_t unsent_from_ = 0;
    std::uint64_t bytes_written_ = 0, answers_ = 0;
    std::size_t settled_ = 0;  // Those that `open_` still counts.
    std::size_t streak_ = 0;   // Of quick answers.
    Instant born_ = Clock{}.now(), busy_since_ = born_, looked_ = born_, leave_by_ = never;
    std::optional<bool> acks_are_blank_;
    bool gives_ids_ = false, hinted_ = false;

    std::thread pump_;
};

}  // namespace millrace::child
