#include "drivers/aws/client.hpp"

#include <algorithm>
#include <atomic>
#include <utility>

namespace millrace::aws {
namespace {

using namespace std::chrono_literals;

/// As botocore does. Credentials with a shorter life are renewed when half of it is left.
constexpr Duration renewal_margin = 15min;

Duration life_left(const Credentials& credentials) {
    constexpr std::chrono::milliseconds long_enough = 24h * 365;
    return credentials.expires ? std::clamp(*credentials.expires - Clock{}.wall(), 0ms, long_enough) : long_enough;
}

}  // namespace

std::shared_ptr<const Credentials> Keyring::current(Instant now) {
    if (errand_ && errand_->done()) collect(now);
    const bool usable = credentials_ && life_left(*credentials_) > 0s;
    if (!errand_ && (now >= ask_at_ || (!usable && !failure_))) {
        asked_at_ = now;
        errand_.emplace(*http_, [this](const std::stop_token& stop) { return chain_.find(stop); });
    }
    if (usable) return credentials_;
    if (errand_) return nullptr;
    throw Error{*failure_};
}

void Keyring::collect(Instant now) {
    failure_ = errand_->error();
    if (!failure_) {
        credentials_ = std::make_shared<const Credentials>(std::move(errand_->result()));
        const auto left = life_left(*credentials_);
        ask_at_ = now + std::max({left - renewal_margin, left / 2, Duration{100ms}});
        backoff_.reset();
    } else if (credentials_) {
        // A source that has worked may well work again.
        failure_ = Error{ErrorCode::unavailable, failure_->what()}.with_context("cannot renew the AWS credentials");
        ask_at_ = now + std::max(backoff_.next(), std::min<Duration>(life_left(*credentials_) / 8, 30s));
    } else {
        ask_at_ = now + backoff_.next();
    }
    errand_.reset();
}

void Keyring::distrust() { ask_at_ = std::min(ask_at_, asked_at_ + 1s); }

Call::Call(Client& client, Request request, Instant now) : client_(&client), request_(std::move(request)) {
    start(now);
    if (unsigned_) client.http_.wake();
}

void Call::start(Instant now) {
    try {
        credentials_ = client_->keyring_.current(now);
    } catch (const Error& error) {
        unsigned_ = error;
    }
    if (!credentials_) return;
    Request request{request_.service, request_.action, std::move(request_.body), request_.patience};
    transfer_.emplace(client_->http_,
                      to_http(std::move(request), client_->settings_, credentials_.get(), client_->signer_));
}

std::optional<Reply> Call::take(Instant now) {
    if (!transfer_ && !unsigned_) start(now);
    if (unsigned_) return Reply{.error = unsigned_};
    auto* answer = transfer_ ? transfer_->reply() : nullptr;
    if (answer == nullptr) return std::nullopt;

    const bool answered = !answer->failure;
    auto reply =
        read_reply(std::move(*answer), request_.service, request_.action, client_->settings_, {credentials_->token});
    client_->reached_ = client_->reached_ || sent();
    client_->accepted_ = client_->accepted_ || !reply.error;
    if (!answered && sent()) reply.error = reply.error->with_unknown_outcome();
    if (answered && client_->accepted_) {
        // This endpoint and clock have worked, so a proxy is having a bad moment, or the process was frozen.
        const bool foreign = reply.code.empty() && reply.failed_with(ErrorCode::invalid_argument);
        if (foreign || reply.stale) reply.error = Error{ErrorCode::unavailable, reply.error->what()};
    }
    if (reply.token_expired()) {
        client_->keyring_.distrust();
        // A token that was pasted in, and was stale from the start, is a refused login.
        if (!client_->accepted_ && !credentials_->expires) reply.error = Error{ErrorCode::denied, reply.error->what()};
    }
    return reply;
}

class Client::BlockingCall final : public Task {
public:
    BlockingCall(Client& client, const Request& request, Deadline deadline, std::stop_token stop)
        : client_(client), request_(request), deadline_(deadline), stop_(std::move(stop)) {}

    Reply reply{.error = Error{ErrorCode::timeout, "AWS did not answer in time"}};

    std::optional<Instant> step(Instant now) override {
        if (auto answer = call_ ? call_->take(now) : std::nullopt) {
            call_.reset();
            reply = std::move(*answer);
            if (!reply.error || !reply.error->retryable() || !client_.reached_) return std::nullopt;
            again_ = now + backoff_.next();
        }
        if (now >= deadline_ || stop_.stop_requested()) {
            call_.reset();
            return std::nullopt;
        }
        if (!call_ && now >= again_) call_.emplace(client_, request_, now);
        return call_ ? deadline_ : std::min(deadline_, again_);
    }

private:
    Client& client_;
    const Request& request_;
    Deadline deadline_;
    std::stop_token stop_;
    std::optional<Call> call_;
    Instant again_;
    net::Backoff backoff_;
};

Client::~Client() {
    {
        const auto held = lock();
        closing_ = true;
        wake(held);
    }
    if (thread_.joinable()) thread_.join();
}

void Client::start(Task& task, const Lock& lock) {
    if (!thread_.joinable()) thread_ = std::thread{[this] { run(); }};
    tasks_.push_back(&task);
    wake(lock);
}

void Client::wake(const Lock& /*lock*/) {
    if (!std::exchange(woken_, true)) http_.wake();
}

void Client::await(Task& task, Lock& lock) {
    task_over_.wait(lock, [&] { return std::ranges::find(tasks_, &task) == tasks_.end(); });
}

Reply Client::call(const Request& request, Deadline deadline, const std::stop_token& stop) {
    BlockingCall task{*this, request, deadline, stop};
    const std::stop_callback on_stop{stop, [this] { http_.wake(); }};
    auto held = lock();
    start(task, held);
    await(task, held);
    return std::move(task.reply);
}

void Client::run() {
    for (auto held = lock(); !closing_; held.lock()) {
        woken_ = false;
        const auto now = std::chrono::steady_clock::now();
        auto next = never;
        const auto is_over = [&](Task* task) {
            const auto again = task->step(now);
            next = std::min(next, again.value_or(never));
            return !again;
        };
        if (std::erase_if(tasks_, is_over) > 0) task_over_.notify_all();
        held.unlock();
        http_.run(next);
    }
}

}  // namespace millrace::aws
