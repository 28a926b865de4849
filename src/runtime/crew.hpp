#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "runtime/supervisor.hpp"

namespace millrace::detail {

/// The threads of a worker: one for each slot, one that opens each timetable, and one that steps the supervisor.
/// Destroying it stops and joins them.
class Crew {
public:
    /// Waits for the app's open publishes, and throws Error if one is not confirmed.
    using FinishPublishing = std::function<void(Deadline)>;

    Crew(const std::vector<std::shared_ptr<const Plan>>& plans, const RunOptions& options,
         FinishPublishing finish_publishing);
    Crew(const Crew&) = delete;
    Crew& operator=(const Crew&) = delete;
    ~Crew();

    Supervisor& supervisor() { return supervisor_; }

    void stop() { supervisor_.stop(clock_.now()); }

    /// Blocks until every handle has tried its broker. Throws the refusal that ended the worker before then.
    void wait_for_start();

    /// Blocks for at most `time`. Gives the exit code once the worker has ended or is overdue.
    std::optional<int> wait(Duration time);

    /// Keeps something that reads the supervisor, and where it listens, until the threads have ended.
    void keep_admin(std::shared_ptr<void> admin, std::string url) {
        admin_ = std::move(admin);
        admin_url_ = std::move(url);
    }
    const std::string& admin_url() const { return admin_url_; }

    bool ended() const { return ended_; }

private:
    void supervise();
    void serve(Subscription& subscription, int slot, std::atomic<int>& slots_at_work);
    void open(Timetable& timetable);
    bool call_hook(const Plan& plan, const std::function<void(int)>& hook, int slot, std::string_view which);
    void announce();

    const Clock clock_;
    Supervisor supervisor_;
    FinishPublishing finish_publishing_;
    std::shared_ptr<void> admin_;
    std::string admin_url_;

    std::deque<std::atomic<int>> slots_at_work_;  // For each handle. The last to leave closes it.
    std::atomic<std::size_t> slots_alive_ = 0;
    std::atomic<bool> ended_ = false;
    std::mutex mutex_;
    std::condition_variable changed_;

    std::vector<std::thread> slots_;
    std::thread supervising_;
};

}  // namespace millrace::detail
