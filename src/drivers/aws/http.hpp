#pragma once

#include <millrace/error.hpp>
#include <millrace/time.hpp>

#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "core/clock.hpp"
#include "core/file.hpp"

namespace millrace::aws {

struct HttpRequest {
    enum class Method : std::uint8_t { get, put, post };

    Method method = Method::post;
    std::string url{};
    std::vector<std::string> headers{};  ///< Each as "Name: value".
    std::string body{};
    Duration patience{};  ///< The longest silence.
    bool direct = false;  ///< Never through a proxy.
    std::string ca_file{};
};

struct HttpReply {
    std::optional<Error> failure{};  ///< Set if no whole reply came.
    long status = 0;
    std::string body{};
};

/// Runs requests side by side, and keeps their connections for later ones. One thread uses it, but for `wake`.
class Http {
public:
    /// One request under way. Destroying it abandons the request. It must not outlive its Http.
    class Transfer {
    public:
        Transfer(Http& http, HttpRequest request);
        Transfer(const Transfer&) = delete;
        Transfer& operator=(const Transfer&) = delete;
        ~Transfer();

        /// Null until it has ended.
        HttpReply* reply() { return ended_ ? &reply_ : nullptr; }

        /// Whether any of it may have reached the server.
        bool sent() const { return sent_; }

    private:
        friend Http;

        void end(std::optional<Error> failure);

        Http* http_;
        HttpRequest request_;
        HttpReply reply_;
        void* handle_;
        std::shared_ptr<void> headers_;
        Instant heard_;
        bool sent_ = false, ended_ = false;
    };

    Http();
    Http(const Http&) = delete;
    Http& operator=(const Http&) = delete;
    ~Http();

    /// Makes progress. It may wait for the network, but not past `until` or a `wake`.
    void run(Instant until);

    /// Any thread may call this.
    void wake() const;

private:
    void watch(int socket, int what);
    void act(int socket, int events);
    bool take_ended();
    void end_silent(Instant now);

    // curl is told which sockets are ready. Left to find out, it would visit every request for each reply.
    const Descriptor sockets_, bell_;
    Instant timer_ = never;  // When curl wants to be called.
    Instant gather_until_;
    void* multi_;
    std::vector<void*> idle_handles_;
    std::vector<Transfer*> running_;
};

/// Makes one request and waits for its end, or for the stop.
using Fetch = std::function<HttpReply(HttpRequest, const std::stop_token&)>;

HttpReply fetch(HttpRequest request, const std::stop_token& stop);

}  // namespace millrace::aws
