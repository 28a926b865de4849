#include <millrace/handle.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <condition_variable>
#include <mutex>

#include "client/draft.hpp"
#include "core/text.hpp"

namespace millrace::detail {

struct Pipeline::State {
    State(const Route& to, const PublishOptions& with) : route(&to), options(&with) {}

    void fail(std::size_t index, const Error& error) {
        failed.push_back(index);
        if (!first_error || index < first_failed) {
            first_error = error;
            first_failed = index;
        }
        may_arrive = may_arrive || error.may_arrive();
        broker_gone = broker_gone || error.code() == ErrorCode::unavailable || error.code() == ErrorCode::timeout ||
                      error.code() == ErrorCode::denied;
    }

    void wait(std::unique_lock<std::mutex>& lock) {
        if (open == 0) return;
        lock.unlock();
        publisher->hurry();
        lock.lock();
        finished.wait(lock, [this] { return open == 0; });
    }

    const Route* route;
    const PublishOptions* options;
    Publisher* publisher = nullptr;  // The same for every message, as the options are.
    std::size_t count = 0;

    std::mutex mutex;  // Guards all below.
    std::condition_variable finished;
    std::size_t open = 0;
    std::vector<std::size_t> failed;
    std::optional<Error> first_error;
    std::size_t first_failed = 0;
    bool may_arrive = false;
    bool broker_gone = false;  // The rest then fail at once, rather than a window at a time.
};

Pipeline::Pipeline(Endpoint& endpoint, const PublishOptions& options)
    : state_(std::make_unique<State>(*endpoint.route(), options)) {}

Pipeline::~Pipeline() {
    std::unique_lock lock{state_->mutex};
    state_->wait(lock);
}

void Pipeline::add(Body&& body) {
    auto& state = *state_;
    Draft draft{*state.route, body, *state.options};
    std::unique_lock lock{state.mutex};
    if (state.broker_gone) {
        state.failed.push_back(state.count++);
        return;
    }
    lock.unlock();
    state.publisher = &draft.address();
    lock.lock();
    ++state.open;
    lock.unlock();
    state.publisher->send(draft.take(), Publisher::Room::wait, Publisher::Listener::ours,
                          [&state, index = state.count++](const Error* error) {
                              const std::scoped_lock answering{state.mutex};
                              if (error != nullptr) state.fail(index, *error);
                              if (--state.open == 0) state.finished.notify_one();
                          });
}

void Pipeline::add_failure() {
    const std::scoped_lock lock{state_->mutex};
    try {
        throw;
    } catch (const Error& error) {
        state_->fail(state_->count++, error);
    } catch (...) {
        state_->fail(state_->count++, Error{ErrorCode::invalid_argument, describe(std::current_exception())});
    }
}

void Pipeline::finish() {
    auto& state = *state_;
    std::unique_lock lock{state.mutex};
    state.wait(lock);
    if (!state.first_error) return;
    std::ranges::sort(state.failed);
    const auto summary = state.first_error->with_context(fmt::format(
        "{} of {} messages failed, the first at index {}", state.failed.size(), state.count, state.first_failed));
    throw PublishError{state.may_arrive ? summary.with_unknown_outcome() : summary, std::move(state.failed)};
}

}  // namespace millrace::detail
