#pragma once

#include <millrace/error.hpp>

#include <atomic>
#include <optional>
#include <stop_token>
#include <thread>

#include "drivers/aws/http.hpp"

namespace millrace::aws {

/// Runs one blocking job on a thread of its own, so that the I/O thread need not, and wakes that thread when it is
/// done. Destroying it stops the job and waits for it.
template <class Result>
class Errand {
public:
    template <class Job>
    Errand(Http& to_wake, Job job)
        : thread_([this, &to_wake, job](const std::stop_token& stop) {
              try {
                  result_ = job(stop);
              } catch (const Error& error) {
                  error_ = error;
              } catch (const std::exception& error) {
                  error_ = Error{ErrorCode::unavailable, error.what()};
              }
              done_ = true;
              to_wake.wake();
          }) {}

    bool done() const { return done_; }

    // Only once it is done.
    Result& result() { return result_; }
    const std::optional<Error>& error() const { return error_; }

private:
    Result result_{};
    std::optional<Error> error_;
    std::atomic<bool> done_ = false;
    std::jthread thread_;
};

}  // namespace millrace::aws
