#include "admin/tasks.hpp"

#include <algorithm>

#include "core/text.hpp"

namespace millrace::admin {
namespace {

constexpr std::size_t remembered_tasks = 4;

}  // namespace

Tasks::Tasks() : thread_([this](const std::stop_token& stop) { run(stop); }) {}

Tasks::~Tasks() {
    const std::scoped_lock lock{mutex_};
    if (!tasks_.empty()) tasks_.back()->stop.request_stop();
}

std::optional<std::uint64_t> Tasks::start(Kind kind, Work work) {
    const std::scoped_lock lock{mutex_};
    std::uint64_t number = 1;
    if (!tasks_.empty()) {
        auto& last = *tasks_.back();
        if (last.kind == Kind::change && !last.ended) return std::nullopt;
        last.stop.request_stop();
        number = last.number + 1;
    }
    if (next_) {
        next_->ended = true;
        next_->error = "a later request took its place";
    }
    if (tasks_.size() == remembered_tasks) tasks_.pop_front();
    next_ = tasks_.emplace_back(std::make_shared<Task>(Task{number, kind, std::move(work)}));
    started_.notify_one();
    return number;
}

Tasks::Task* Tasks::find(std::uint64_t number) const {
    const auto found = std::ranges::find(tasks_, number, &Task::number);
    return found != tasks_.end() ? found->get() : nullptr;
}

void Tasks::stop(std::uint64_t number) {
    const std::scoped_lock lock{mutex_};
    if (auto* task = find(number)) task->stop.request_stop();
}

std::optional<Json> Tasks::report(std::uint64_t number) {
    const std::scoped_lock lock{mutex_};
    const auto* task = find(number);
    if (task == nullptr) return std::nullopt;
    return Json::object({{"task", number},
                         {"seen", task->progress.seen},
                         {"done", task->progress.done},
                         {"ended", task->ended},
                         {"stopped", task->stopped},
                         {"result", task->result},
                         {"error", task->error}});
}

void Tasks::run(const std::stop_token& stop) {
    std::unique_lock lock{mutex_};
    while (started_.wait(lock, stop, [this] { return next_ != nullptr; })) {
        const auto task = std::exchange(next_, nullptr);
        lock.unlock();
        perform(*task);
        lock.lock();
    }
}

void Tasks::perform(Task& task) {
    const auto note = [&](const SweepProgress& progress, const Error*) {
        const std::scoped_lock lock{mutex_};
        task.progress = progress;
    };
    Json result;
    std::optional<std::string> error;
    try {
        result = task.work({.stop = task.stop.get_token(), .progress = note});
    } catch (const std::exception& failure) {
        error = printable(failure.what());
    }
    const std::scoped_lock lock{mutex_};
    task.ended = true;
    task.stopped = task.stop.stop_requested();
    task.result = std::move(result);
    task.error = std::move(error);
}

}  // namespace millrace::admin
