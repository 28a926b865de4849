#pragma once

#include <millrace/json.hpp>
#include <millrace/sweep.hpp>

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

namespace millrace::admin {

/// Runs the console's sweeps on a thread of its own, one at a time, because on some brokers each would hide letters
/// from the others. It remembers how the last few ended. Any thread may use it, and only its destructor blocks.
class Tasks {
public:
    /// Is given `stop` and `progress`, and gives the task's result or throws.
    using Work = std::function<Json(SweepOptions)>;

    /// A look gives way to any later task. A change gives way to none.
    enum class Kind : bool { look, change };

    Tasks();
    ~Tasks();

    /// The new task's number, or nothing while a change is under way.
    std::optional<std::uint64_t> start(Kind kind, Work work);

    void stop(std::uint64_t number);

    /// Its progress and, once it has ended, its result or error. Empty if it is forgotten.
    std::optional<Json> report(std::uint64_t number);

private:
    struct Task {
        std::uint64_t number = 0;
        Kind kind = Kind::look;
        Work work{};
        std::stop_source stop{};
        SweepProgress progress{};
        bool ended = false, stopped = false;
        Json result{};
        std::optional<std::string> error{};
    };

    void run(const std::stop_token& stop);
    void perform(Task& task);
    Task* find(std::uint64_t number) const;

    std::mutex mutex_;
    std::condition_variable_any started_;
    std::deque<std::shared_ptr<Task>> tasks_;  // Oldest first. All but the last have ended or been told to.
    std::shared_ptr<Task> next_;
    std::jthread thread_;
};

}  // namespace millrace::admin
