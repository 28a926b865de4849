#pragma once

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <cstdint>
#include <deque>
#include <list>
#include <mutex>
#include <optional>
#include <string>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

namespace support {

/// Passes TCP connections from a free loopback port to another loopback port, and breaks them on request.
/// Any thread may use it, and each request has taken effect when its call returns.
class Relay {
public:
    /// `own_port` is for a broker that tells its clients where to connect.
    explicit Relay(std::uint16_t target_port, std::uint16_t own_port = 0) : target_port_(target_port) {
        const int on = 1;
        setsockopt(listener_.fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
        auto address = loopback(own_port);
        socklen_t size = sizeof address;
        auto* raw = reinterpret_cast<sockaddr*>(&address);
        if (bind(listener_.fd, raw, size) != 0 || listen(listener_.fd, SOMAXCONN) != 0 ||
            getsockname(listener_.fd, raw, &size) != 0) {
            throw std::system_error{errno, std::generic_category(), "cannot start a relay"};
        }
        port_ = ntohs(address.sin_port);
        thread_ = std::jthread{[this](const std::stop_token& stop) {
            while (!stop.stop_requested()) turn();
        }};
    }

    std::uint16_t port() const { return port_; }

    /// How many connections it has taken so far.
    int connections() const {
        const std::scoped_lock lock{mutex_};
        return connections_;
    }

    /// Closes every open link, losing what was on its way. New ones still work.
    void cut() {
        const std::scoped_lock lock{mutex_};
        links_.clear();
    }

    /// Closes the next link once its client has sent more than this, as in the middle of a handshake.
    void cut_next_after(std::size_t bytes) {
        const std::scoped_lock lock{mutex_};
        next_allowance_ = bytes;
    }

    /// Nothing passes until `thaw`, not even a close. New clients connect, and hear nothing.
    void freeze() { set_frozen(true); }
    void thaw() { set_frozen(false); }

    /// Whatever is sent from now on takes this much longer, in each direction.
    void delay(std::chrono::microseconds time) {
        const std::scoped_lock lock{mutex_};
        delay_ = time;
    }

private:
    using Clock = std::chrono::steady_clock;

    struct Piece {
        Clock::time_point due;
        std::string bytes;
    };

    struct Socket {
        explicit Socket(int descriptor = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) : fd(descriptor) {
            const int on = 1;
            setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
        }
        ~Socket() { close(fd); }
        Socket(const Socket&) = delete;
        Socket& operator=(const Socket&) = delete;

        int fd;
        std::deque<Piece> delayed{};  // Bound for this socket, as is `unsent`.
        std::string unsent{};
        std::size_t received = 0;
    };

    struct Link {
        explicit Link(int accepted) : client(accepted) {}

        Socket client, server;
        std::optional<std::size_t> allowance;
    };

    static sockaddr_in loopback(std::uint16_t port) {
        return {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}, .sin_zero = {}};
    }

    /// Returns false once either side has closed.
    bool pass(Socket& from, Socket& to) const {
        if (to.unsent.empty()) {
            std::array<char, 65536> space;
            const auto count = recv(from.fd, space.data(), space.size(), MSG_DONTWAIT);
            if (count <= 0 && to.delayed.empty()) return count < 0 && errno == EAGAIN;
            if (count > 0) {
                from.received += count;
                to.delayed.push_back({Clock::now() + delay_, std::string(space.data(), count)});
            }
            for (; !to.delayed.empty() && to.delayed.front().due <= Clock::now(); to.delayed.pop_front()) {
                to.unsent += to.delayed.front().bytes;
            }
            if (to.unsent.empty()) return true;
        }
        const auto count = send(to.fd, to.unsent.data(), to.unsent.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
        if (count > 0) to.unsent.erase(0, count);
        return count >= 0 || errno == EAGAIN;
    }

    static pollfd watch(const Socket& from, const Socket& to) {
        return to.unsent.empty() ? pollfd{from.fd, POLLIN, 0} : pollfd{to.fd, POLLOUT, 0};
    }

    void set_frozen(bool frozen) {
        const std::scoped_lock lock{mutex_};
        frozen_ = frozen;
    }

    void take_connection() {
        pollfd waiting{listener_.fd, POLLIN, 0};
        if (poll(&waiting, 1, 0) != 1) return;
        auto& link = links_.emplace_back(accept4(listener_.fd, nullptr, nullptr, SOCK_CLOEXEC));
        link.allowance = std::exchange(next_allowance_, std::nullopt);
        ++connections_;
        const auto target = loopback(target_port_);
        if (connect(link.server.fd, reinterpret_cast<const sockaddr*>(&target), sizeof target) != 0) links_.pop_back();
    }

    /// Moves what it can, returns what to wait for, and brings `until` forward to when more is due.
    std::vector<pollfd> pump(Clock::time_point& until) {
        const std::scoped_lock lock{mutex_};
        if (frozen_) return {};
        take_connection();
        links_.remove_if([this](Link& link) {
            return !pass(link.client, link.server) || link.client.received > link.allowance.value_or(SIZE_MAX) ||
                   !pass(link.server, link.client);
        });
        std::vector<pollfd> events{{listener_.fd, POLLIN, 0}};
        for (const auto& link : links_) {
            events.insert(events.end(), {watch(link.client, link.server), watch(link.server, link.client)});
            for (const auto* to : {&link.client, &link.server}) {
                if (to->unsent.empty() && !to->delayed.empty()) until = std::min(until, to->delayed.front().due);
            }
        }
        return events;
    }

    // A socket that `cut` closes stays open to its peer until this wait ends, so the wait is short.
    void turn() {
        auto until = Clock::now() + std::chrono::milliseconds{5};
        auto events = pump(until);
        const std::chrono::nanoseconds wait = std::max(until - Clock::now(), Clock::duration{});
        const timespec timeout{.tv_sec = 0, .tv_nsec = wait.count()};
        ppoll(events.data(), events.size(), &timeout, nullptr);
    }

    const std::uint16_t target_port_;
    std::uint16_t port_ = 0;
    Socket listener_;
    mutable std::mutex mutex_;
    std::list<Link> links_;
    std::optional<std::size_t> next_allowance_;
    std::chrono::microseconds delay_{};
    int connections_ = 0;
    bool frozen_ = false;
    std::jthread thread_;
};

}  // namespace support
