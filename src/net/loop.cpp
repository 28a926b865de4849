#include "net/loop.hpp"

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>

#include <csignal>
#include <future>
#include <thread>
#include <utility>

namespace millrace::net {
namespace {

namespace asio = boost::asio;
using Executor = asio::io_context::executor_type;
using Tcp = asio::ip::tcp;
using Status = boost::system::error_code;

/// Threads inherit this mask. Signals are the application's, and OpenSSL's writes would raise SIGPIPE.
class SignalsBlocked {
public:
    SignalsBlocked() {
        sigset_t all;
        sigfillset(&all);
        pthread_sigmask(SIG_SETMASK, &all, &previous_);
    }
    ~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &previous_, nullptr); }
    SignalsBlocked(const SignalsBlocked&) = delete;
    SignalsBlocked& operator=(const SignalsBlocked&) = delete;

private:
    sigset_t previous_{};
};

}  // namespace

struct Loop::State {
    asio::io_context context{1};
    asio::executor_work_guard<Executor> work{context.get_executor()};
    std::thread thread;
};

Loop::Loop() : state_(std::make_unique<State>()) {
    const SignalsBlocked blocked;
    state_->thread = std::thread{[&context = state_->context] {
        pthread_setname_np(pthread_self(), "millrace-net");
        context.run();
    }};
}

Loop::~Loop() {
    state_->context.stop();
    state_->thread.join();
}

void Loop::post(Task task) { asio::post(state_->context, std::move(task)); }

void Loop::call(const Task& task) {
    const auto done = std::make_shared<std::promise<void>>();
    const auto finished = done->get_future();
    post([&task, done] {
        task();
        done->set_value();
    });
    finished.wait();
}

struct Timer::State {
    State(const Executor& executor, Task task) : timer(executor), ring(std::move(task)) {}

    asio::steady_timer::rebind_executor<Executor>::other timer;
    Task ring;
    Instant due = never;
};

Timer::Timer(Loop& loop, Task ring)
    : state_(std::make_shared<State>(loop.state_->context.get_executor(), std::move(ring))) {}

void Timer::ring_by(Instant time) {
    if (time >= state_->due) return;
    state_->due = time;
    state_->timer.expires_at(time);
    state_->timer.async_wait([weak = std::weak_ptr{state_}](Status cancelled) {
        const auto state = weak.lock();
        if (cancelled || !state) return;
        state->due = never;
        state->ring();
    });
}

/// Open operations share this, so that it outlasts the Socket.
struct Socket::State : std::enable_shared_from_this<State> {
    explicit State(const Executor& executor) : resolver(executor), socket(executor) {}

    // Not async_connect on the range: a child process would inherit its sockets, and keep what they hold alive.
    void connect(const Tcp::resolver::results_type& addresses,
                 const Tcp::resolver::results_type::const_iterator& address) {
        const auto protocol = address->endpoint().protocol();
        const int descriptor = ::socket(protocol.family(), SOCK_STREAM | SOCK_CLOEXEC, 0);
        Status opening{descriptor < 0 ? errno : 0, boost::system::system_category()};
        if (!opening) socket.assign(protocol, descriptor, opening);
        if (opening && descriptor >= 0) ::close(descriptor);
        const auto done = [self = shared_from_this(), addresses, next = std::next(address)](Status status) {
            if (self->abandoned) return;
            if (status && next != addresses.end()) {
                self->socket.close(status);
                self->connect(addresses, next);
                return;
            }
            if (!status) self->socket.non_blocking(true, status);
            if (!status) self->socket.set_option(Tcp::no_delay{true}, status);
            if (!status) self->socket.set_option(Tcp::socket::keep_alive{true}, status);
            self->connected(status);
        };
        opening ? done(opening) : socket.async_connect(address->endpoint(), done);
    }

    void await(Tcp::socket::wait_type event, bool& waiting) {
        if (std::exchange(waiting, true)) return;
        socket.async_wait(event, [self = shared_from_this(), &waiting](Status) {
            waiting = false;
            if (!self->abandoned) self->ready();
        });
    }

    asio::ip::basic_resolver<Tcp, Executor> resolver;
    asio::basic_stream_socket<Tcp, Executor> socket;
    std::function<void(std::error_code)> connected;
    Task ready;
    bool reading = false, writing = false, abandoned = false;
};

Socket::Socket(Loop& loop, const std::string& host, std::uint16_t port, std::function<void(std::error_code)> connected,
               Task ready)
    : state_(std::make_shared<State>(loop.state_->context.get_executor())) {
    state_->connected = std::move(connected);
    state_->ready = std::move(ready);
    state_->resolver.async_resolve(host, std::to_string(port), Tcp::resolver::numeric_service,
                                   [state = state_](Status status, const Tcp::resolver::results_type& addresses) {
                                       if (state->abandoned) return;
                                       status ? state->connected(status) : state->connect(addresses, addresses.begin());
                                   });
}

Socket::~Socket() {
    state_->abandoned = true;
    Status ignored;
    state_->socket.close(ignored);
}

int Socket::descriptor() const { return state_->socket.native_handle(); }

void Socket::await_readable() { state_->await(Tcp::socket::wait_read, state_->reading); }

void Socket::await_writable() { state_->await(Tcp::socket::wait_write, state_->writing); }

void Socket::set_low_water(int bytes) {
    Status ignored;  // A broken socket shows at its next read.
    state_->socket.set_option(Tcp::socket::receive_low_watermark{bytes}, ignored);
}

}  // namespace millrace::net
