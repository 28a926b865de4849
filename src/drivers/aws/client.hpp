#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "core/clock.hpp"
#include "drivers/aws/api.hpp"
#include "drivers/aws/credentials.hpp"
#include "drivers/aws/errand.hpp"
#include "net/backoff.hpp"

namespace millrace::aws {

/// Work that the I/O thread does: a producer, a consumer or one blocking call.
class Task {
public:
    virtual ~Task() = default;

    /// Called on the I/O thread, under the client's lock, whenever anything may have happened. Returns the latest time
    /// for the next step, or nothing once the task is over and has dropped its calls.
    virtual std::optional<Instant> step(Instant now) = 0;
};

/// Keeps credentials fresh while they are in use. For the I/O thread, which it never blocks.
class Keyring {
public:
    Keyring(const Settings& settings, Http& http) : chain_(settings), http_(&http) {}

    /// Null while they are on their way. Throws Error if there are none.
    std::shared_ptr<const Credentials> current(Instant now);

    /// AWS says that they have expired.
    void distrust();

private:
    void collect(Instant now);

    CredentialChain chain_;
    Http* http_;
    std::shared_ptr<const Credentials> credentials_;
    std::optional<Error> failure_;
    Instant asked_at_, ask_at_;
    net::Backoff backoff_;
    std::optional<Errand<Credentials>> errand_;
};

/// A driver's I/O thread, with its connections and credentials. One lock guards the state of all its tasks.
class Client {
public:
    using Lock = std::unique_lock<std::mutex>;

    explicit Client(Settings settings) : settings_(std::move(settings)), keyring_(settings_, http_) {}
    ~Client();

    const Settings& settings() const { return settings_; }
    Http& http() { return http_; }

    [[nodiscard]] Lock lock() { return Lock{mutex_}; }

    /// Has the task stepped until it is over.
    void start(Task& task, const Lock& lock);

    /// Has every task stepped soon.
    void wake(const Lock& lock);

    /// Blocks until the task is over.
    void await(Task& task, Lock& lock);

    /// Blocks, so it is not for the I/O thread. Tries again after a passing failure until the deadline, unless AWS has
    /// never been reached.
    Reply call(const Request& request, Deadline deadline, const std::stop_token& stop);

private:
    friend class Call;
    class BlockingCall;

    void run();

    const Settings settings_;

    // The I/O thread's own.
    Http http_;
    Keyring keyring_;
    Signer signer_;
    bool reached_ = false, accepted_ = false;

    std::mutex mutex_;  // Guards all below.
    std::condition_variable task_over_;
    std::vector<Task*> tasks_;
    bool woken_ = false, closing_ = false;
    std::thread thread_;
};

/// One try of one request, signed when it starts. Destroying it abandons it. For the I/O thread.
class Call {
public:
    Call(Client& client, Request request, Instant now);

    /// Gives the reply, once, when it has come.
    std::optional<Reply> take(Instant now);

    /// Whether AWS may have seen it.
    bool sent() const { return transfer_ && transfer_->sent(); }

private:
    void start(Instant now);

    Client* client_;
    Request request_;
    std::shared_ptr<const Credentials> credentials_;
    std::optional<Error> unsigned_;
    std::optional<Http::Transfer> transfer_;
};

}  // namespace millrace::aws
