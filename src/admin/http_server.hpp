#pragma once

// The HTTP server of the admin endpoints and the console. Only http_server.cpp sees Beast.

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace millrace::admin {

struct Request {
    std::string method{};  ///< HEAD comes as GET.
    std::string path{};    ///< Without its query, and not decoded.
    std::string host{};
    std::optional<std::string> origin{};
    std::string reached{};  ///< The address of ours that the client connected to, as a URL has it.
    std::string body{};
};

enum class Status : unsigned {
    ok = 200,
    bad_request = 400,
    forbidden = 403,
    not_found = 404,
    wrong_method = 405,
    conflict = 409,
    too_large = 413,
    failed = 500,
    unavailable = 503,
};

struct Response {
    Status status = Status::ok;
    std::string body{};
    std::string content_type = "text/plain; charset=utf-8";
    std::vector<std::pair<std::string, std::string>> headers{};
};

/// `allowed` is a list such as "GET, HEAD".
inline Response wrong_method(const std::string& allowed) {
    return {
        .status = Status::wrong_method, .body = "this path takes " + allowed + '\n', .headers = {{"Allow", allowed}}};
}

/// One thread, and one request to a connection. Requests are bounded in size and time, and when there are too many
/// connections the oldest goes, so that idle clients cannot shut out a probe. Destroying it closes them all.
class HttpServer {
public:
    /// Runs on the server's thread, so it must not wait for anything slow.
    using Handler = std::function<Response(const Request&)>;

    /// Takes `HOST:PORT`, `[IPV6]:PORT`, or a port on loopback as `PORT` or `:PORT`. Throws Error, which says
    /// `purpose`.
    HttpServer(std::string_view purpose, std::string_view address);
    ~HttpServer();

    /// As it was given, and as a URL has it.
    const std::string& host() const;

    /// `http://ADDRESS:PORT`, with the port that it really has.
    const std::string& url() const;

    /// Once only. Until then, clients wait.
    void serve(Handler handler);

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace millrace::admin
