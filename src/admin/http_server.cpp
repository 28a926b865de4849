#include "admin/http_server.hpp"

#include <millrace/error.hpp>

#include <fcntl.h>
#include <fmt/core.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>

#include <array>
#include <list>
#include <thread>

#include "core/refuse.hpp"
#include "core/text.hpp"

namespace millrace::admin {
namespace {

using namespace std::chrono_literals;
namespace asio = boost::asio;
namespace http = boost::beast::http;
using Tcp = asio::ip::tcp;
using Fault = boost::system::error_code;

constexpr std::uint32_t max_header_bytes = 32 * 1024;  // A browser sends the cookies of everything else on localhost.
constexpr std::size_t max_body_bytes = 64 * 1024;
constexpr std::size_t max_connections = 64;
constexpr auto time_to_ask = 5s, time_to_take_answer = 30s;

struct Address {
    std::string host;
    std::uint16_t port;
};

Address parse_address(std::string_view purpose, std::string_view text) {
    const auto colon = text.rfind(':');
    const auto host = colon == npos ? "" : text.substr(0, colon);
    const auto port = parse_number<std::uint16_t>(colon == npos ? text : text.substr(colon + 1));
    const bool bracketed = host.size() > 2 && host.starts_with('[') && host.ends_with(']');
    if (!port || (!bracketed && host.find_first_of(":/[]") != npos)) {
        refuse(fmt::format("bad {} address {}; give HOST:PORT, or a port alone for loopback", purpose, quote(text)));
    }
    return {host.empty() ? "127.0.0.1" : lower(host), *port};
}

std::string as_in_url(const asio::ip::address& address) {
    return address.is_v6() ? '[' + address.to_string() + ']' : address.to_string();
}

/// A child that a handler starts must not keep our port or our clients.
void close_on_exec(int descriptor) { fcntl(descriptor, F_SETFD, FD_CLOEXEC); }

/// One connection. It lasts as long as an operation on its socket is open.
class Exchange : public std::enable_shared_from_this<Exchange> {
public:
    Exchange(Tcp::socket socket, const HttpServer::Handler& handler) : socket_(std::move(socket)), handler_(handler) {
        close_on_exec(socket_.native_handle());
        parser_.header_limit(max_header_bytes);
        parser_.body_limit(max_body_bytes);
    }

    void start() {
        close_in(time_to_ask);
        http::async_read(socket_, buffer_, parser_,
                         [self = shared_from_this()](const Fault& fault, std::size_t) { self->on_request(fault); });
    }

    void close() {
        Fault ignored;
        socket_.close(ignored);
    }

private:
    void close_in(std::chrono::seconds time) {
        timer_.expires_after(time);
        timer_.async_wait([weak = weak_from_this()](const Fault& cancelled) {
            if (const auto self = weak.lock(); self && !cancelled) self->close();
        });
    }

    void on_request(const Fault& fault) {
        if (!socket_.is_open() || fault == http::error::end_of_stream) return;
        if (fault == http::error::header_limit || fault == http::error::body_limit ||
            fault == http::error::buffer_overflow) {
            return send({Status::too_large, "the request is too large\n"});
        }
        if (fault) return send({Status::bad_request, "the request is not HTTP\n"});
        try {
            send(handler_(request()));
        } catch (const std::exception& error) {
            send({Status::failed, printable(error.what()) + '\n'});
        }
    }

    bool is_head() const { return parser_.is_done() && parser_.get().method() == http::verb::head; }

    Request request() {
        auto& message = parser_.get();
        const std::string target{message.target()};
        Request request{.method = is_head() ? "GET" : std::string{message.method_string()},
                        .path = target.substr(0, target.find('?')),
                        .host = std::string{message[http::field::host]},
                        .reached = as_in_url(socket_.local_endpoint().address()),
                        .body = std::move(message.body())};
        if (message.count(http::field::origin) > 0) request.origin = std::string{message[http::field::origin]};
        return request;
    }

    void send(Response response) {
        response_.result(static_cast<unsigned>(response.status));
        response_.keep_alive(false);
        response_.set(http::field::content_type, response.content_type);
        response_.set(http::field::cache_control, "no-store");
        response_.set("X-Content-Type-Options", "nosniff");
        for (const auto& [name, value] : response.headers) response_.set(name, value);
        response_.content_length(response.body.size());
        if (!is_head()) response_.body() = std::move(response.body);
        close_in(time_to_take_answer);
        http::async_write(socket_, response_, [self = shared_from_this()](Fault fault, std::size_t) {
            if (!fault) self->socket_.shutdown(Tcp::socket::shutdown_send, fault);
            self->response_ = {};
            self->close_in(time_to_ask);
            if (!fault) self->await_end();
        });
    }

    /// Closing on unread input would reset the connection, and the client might lose the answer.
    void await_end() {
        socket_.async_read_some(asio::buffer(unread_), [self = shared_from_this()](const Fault& fault, std::size_t) {
            if (!fault) self->await_end();
        });
    }

    Tcp::socket socket_;
    const HttpServer::Handler& handler_;
    asio::steady_timer timer_{socket_.get_executor()};
    boost::beast::flat_buffer buffer_{max_header_bytes + max_body_bytes};
    http::request_parser<http::string_body> parser_;
    http::response<http::string_body> response_;
    std::array<char, 4096> unread_{};
};

}  // namespace

struct HttpServer::State {
    void listen(const Address& address) {
        const auto bare =
            address.host.starts_with('[') ? address.host.substr(1, address.host.size() - 2) : address.host;
        const Tcp::endpoint endpoint =
            *Tcp::resolver{context}.resolve(bare, std::to_string(address.port), Tcp::resolver::numeric_service).begin();
        acceptor.open(endpoint.protocol());
        close_on_exec(acceptor.native_handle());
        acceptor.set_option(Tcp::acceptor::reuse_address{true});
        acceptor.bind(endpoint);
        acceptor.listen();
        host = address.host;
        url = fmt::format("http://{}:{}", as_in_url(endpoint.address()), acceptor.local_endpoint().port());
    }

    void accept() {
        acceptor.async_accept([this](const Fault& fault, Tcp::socket socket) {
            if (fault) {
                // Out of descriptors, most likely, and trying again at once would spin.
                pause.expires_after(100ms);
                pause.async_wait([this](const Fault&) { accept(); });
                return;
            }
            admit(std::make_shared<Exchange>(std::move(socket), handler));
            accept();
        });
    }

    void admit(const std::shared_ptr<Exchange>& exchange) {
        exchanges.remove_if([](const auto& each) { return each.expired(); });
        if (exchanges.size() == max_connections) {
            exchanges.front().lock()->close();
            exchanges.pop_front();
        }
        exchanges.push_back(exchange);
        exchange->start();
    }

    Handler handler;
    std::string host, url;
    asio::io_context context{1};
    Tcp::acceptor acceptor{context};
    asio::steady_timer pause{context};
    std::list<std::weak_ptr<Exchange>> exchanges;  // Oldest first.
    std::jthread thread;
};

HttpServer::HttpServer(std::string_view purpose, std::string_view address) : state_(std::make_unique<State>()) {
    try {
        state_->listen(parse_address(purpose, address));
    } catch (const boost::system::system_error& error) {
        const bool busy = error.code() == asio::error::address_in_use;
        throw Error{busy ? ErrorCode::unavailable : ErrorCode::invalid_argument,
                    fmt::format("cannot listen on {} address {}: {}; {}", purpose, quote(address),
                                lower(error.code().message()),
                                busy ? "choose another port, or 0 for any that is free"
                                     : "give an address of this host, and a port that this user may open")};
    }
}

HttpServer::~HttpServer() { state_->context.stop(); }

const std::string& HttpServer::host() const { return state_->host; }
const std::string& HttpServer::url() const { return state_->url; }

void HttpServer::serve(Handler handler) {
    state_->handler = std::move(handler);
    state_->accept();
    state_->thread = std::jthread{[&context = state_->context] {
        pthread_setname_np(pthread_self(), "millrace-http");
        context.run();
    }};
}

}  // namespace millrace::admin
