#include "stub.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <gtest/gtest.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <system_error>

#include "core/text.hpp"

namespace aws_test {
namespace {

using namespace millrace;
constexpr auto npos = std::string::npos;

bool await_readable(int socket, const std::stop_token& stop) {
    for (pollfd watched{socket, POLLIN, 0}; !stop.stop_requested();) {
        if (poll(&watched, 1, 20) > 0) return true;
    }
    return false;
}

bool read_more(int socket, std::string& bytes, const std::stop_token& stop) {
    std::array<char, 16384> piece{};
    const auto count = await_readable(socket, stop) ? read(socket, piece.data(), piece.size()) : 0;
    if (count > 0) bytes.append(piece.data(), count);
    return count > 0;
}

Asked parse_head(std::string_view head) {
    const auto lines = split(head, '\n');
    const auto words = split(lines.at(0), ' ');
    Asked asked{std::string{words.at(0)}, std::string{words.at(1)}, {}, {}};
    for (const auto line : lines) {
        if (const auto colon = line.find(':'); colon != npos) {
            asked.headers[lower(line.substr(0, colon))] = trim(line.substr(colon + 1));
        }
    }
    return asked;
}

}  // namespace

std::string Asked::action() const {
    if (body.starts_with("Action=")) return std::string{split(split(body, '&')[0], '=')[1]};
    const auto target = header("x-amz-target");
    return target.substr(target.find('.') + 1);
}

Stub::Stub(Handler handler) : handler_(std::move(handler)), listener_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
    sockaddr_in address{};
    address.sin_family = AF_INET;
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    socklen_t size = sizeof address;
    auto* raw = reinterpret_cast<sockaddr*>(&address);
    if (bind(listener_, raw, size) != 0 || listen(listener_, SOMAXCONN) != 0 ||
        getsockname(listener_, raw, &size) != 0) {
        throw std::system_error{errno, std::generic_category(), "cannot start a stub"};
    }
    url_ = fmt::format("http://127.0.0.1:{}", ntohs(address.sin_port));
    acceptor_ = std::jthread{[this](const std::stop_token& stop) {
        while (await_readable(listener_, stop)) {
            connections_.emplace_back([this, stop, socket = accept4(listener_, nullptr, nullptr, SOCK_CLOEXEC)] {
                serve(socket, stop);
                close(socket);
            });
        }
    }};
}

Stub::~Stub() {
    acceptor_ = {};
    connections_.clear();
    close(listener_);
}

void Stub::serve(int socket, const std::stop_token& stop) {
    for (std::string bytes;;) {
        while (bytes.find("\r\n\r\n") == npos) {
            if (!read_more(socket, bytes, stop)) return;
        }
        const auto start = bytes.find("\r\n\r\n") + 4;
        auto asked = parse_head(bytes.substr(0, start));
        const auto size = parse_number<std::size_t>(asked.header("content-length")).value_or(0);
        while (bytes.size() < start + size) {
            if (!read_more(socket, bytes, stop)) return;
        }
        asked.body = bytes.substr(start, size);
        bytes.erase(0, start + size);
        {
            const std::scoped_lock lock{mutex_};
            asked_.push_back(asked);
        }
        const auto answer = handler_(asked);
        if (answer.status == Answer::hang_up) return;
        if (answer.status == Answer::never) continue;
        const auto reply = fmt::format("HTTP/1.1 {} -\r\nContent-Length: {}\r\n\r\n{}", answer.status,
                                       answer.body.size(), answer.body);
        send(socket, reply.data(), reply.size(), MSG_NOSIGNAL);
    }
}

std::vector<Asked> Stub::asked(std::string_view action) const {
    const std::scoped_lock lock{mutex_};
    auto all = asked_;
    std::erase_if(all, [&](const Asked& asked) { return !action.empty() && asked.action() != action; });
    return all;
}

aws::Fetch Stub::fenced_fetch() const {
    return [start = url_ + '/'](aws::HttpRequest request, const std::stop_token& stop) -> aws::HttpReply {
        if (request.url.starts_with(start)) return aws::fetch(std::move(request), stop);
        ADD_FAILURE() << "it tried to reach " << request.url;
        return {.failure = Error{ErrorCode::unavailable, "fenced off"}};
    };
}

Answer sqs_error(int status, const std::string& code, const std::string& words) {
    auto body = fmt::format(R"({{"__type":"com.amazonaws.sqs#{}","message":)", code);
    aws::append_string(body, words);
    return {status, body + '}'};
}

std::string issued_keys(const std::string& key_id, const std::string& token, Duration life) {
    return fmt::format(R"({{"Version":1,"AccessKeyId":"{}","SecretAccessKey":"hush","Token":"{}","Expiration":"{}"}})",
                       key_id, token,
                       format_timestamp(std::chrono::floor<std::chrono::seconds>(Clock{}.wall() + life)));
}

}  // namespace aws_test
