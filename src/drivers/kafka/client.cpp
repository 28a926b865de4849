#include "drivers/kafka/client.hpp"

#include <fmt/core.h>

#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "core/text.hpp"

namespace millrace::kafka {
namespace {

ErrorCode kind_of(Code code) {
    switch (code) {
        case RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED:
        case RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED:
        case RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED:
        case RD_KAFKA_RESP_ERR_FENCED_INSTANCE_ID:
        case RD_KAFKA_RESP_ERR_POLICY_VIOLATION: return ErrorCode::denied;
        case RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE:
        case RD_KAFKA_RESP_ERR_RECORD_LIST_TOO_LARGE: return ErrorCode::too_large;
        case RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION:
        case RD_KAFKA_RESP_ERR_INVALID_CONFIG:
        case RD_KAFKA_RESP_ERR_INVALID_GROUP_ID:
        case RD_KAFKA_RESP_ERR_INVALID_PARTITIONS:
        case RD_KAFKA_RESP_ERR_INVALID_RECORD:
        case RD_KAFKA_RESP_ERR_INVALID_REPLICATION_FACTOR:
        case RD_KAFKA_RESP_ERR_INVALID_SESSION_TIMEOUT:
        case RD_KAFKA_RESP_ERR_INVALID_TIMESTAMP:
        case RD_KAFKA_RESP_ERR_INCONSISTENT_GROUP_PROTOCOL:
        case RD_KAFKA_RESP_ERR__INVALID_ARG: return ErrorCode::invalid_argument;
        case RD_KAFKA_RESP_ERR_UNSUPPORTED_COMPRESSION_TYPE:
        case RD_KAFKA_RESP_ERR_UNSUPPORTED_VERSION:
        case RD_KAFKA_RESP_ERR__NOT_IMPLEMENTED:
        case RD_KAFKA_RESP_ERR__UNSUPPORTED_FEATURE: return ErrorCode::unsupported;
        case RD_KAFKA_RESP_ERR__BAD_COMPRESSION:
        case RD_KAFKA_RESP_ERR__BAD_MSG: return ErrorCode::corrupt;
        case RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART:
        case RD_KAFKA_RESP_ERR__UNKNOWN_PARTITION:
        case RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC: return ErrorCode::not_found;
        case RD_KAFKA_RESP_ERR_REQUEST_TIMED_OUT:
        case RD_KAFKA_RESP_ERR__MSG_TIMED_OUT:
        case RD_KAFKA_RESP_ERR__TIMED_OUT: return ErrorCode::timeout;
        case RD_KAFKA_RESP_ERR__QUEUE_FULL: return ErrorCode::full;
        default: return ErrorCode::unavailable;
    }
}

/// Kafka does not say which right is missing.
std::string_view remedy_for(Code code) {
    switch (code) {
        case RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED:
            return "give this login an ACL on the topic: Read to consume, Write to publish, Create to make it";
        case RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED:
            return "give this login an ACL on the consumer group: Read to consume, Describe to look";
        case RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED:
            return "give this login an ACL to Write to the topic, and before Kafka 2.8 IdempotentWrite on the cluster";
        default: return {};
    }
}

bool mentions(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

/// librdkafka has one code for a login or handshake that was refused, and for one that was only cut short.
bool is_refusal(Code code, std::string_view reason) {
    if (code == RD_KAFKA_RESP_ERR__SSL) return mentions(reason, "certificate") || mentions(reason, "alert");
    return code == RD_KAFKA_RESP_ERR__AUTHENTICATION && !mentions(reason, "Local: Broker transport failure") &&
           !mentions(reason, "Local: Timed out");
}

/// Without the timing that librdkafka appends, which would make every repeat look like news.
std::string_view gist(std::string_view reason) { return reason.substr(0, reason.rfind(" (after ")); }

/// Before 2.4, an instance's main thread sleeps for whole milliseconds and spins for the rest of each wait. Letting the
/// kernel wake it a millisecond late ends that. The threads that it starts must not inherit the slack.
Code stop_spinning(rd_kafka_t* instance, const rd_kafka_conf_t* /*conf*/, void* /*opaque*/, char* /*why*/,
                   std::size_t /*size*/) {
    const auto set_slack = [](rd_kafka_t*, rd_kafka_thread_type_t type, const char*, void*) {
        constexpr unsigned long usual_ns = 50'000, long_ns = 1'100'000;
        prctl(PR_SET_TIMERSLACK, type == RD_KAFKA_THREAD_MAIN ? long_ns : usual_ns);
        return ok;
    };
    return rd_kafka_interceptor_add_on_thread_start(instance, "millrace", set_slack, nullptr);
}

}  // namespace

Error error_from(Code code, const std::string& text) {
    const auto remedy = remedy_for(code);
    if (remedy.empty()) return {kind_of(code), text};
    return {kind_of(code), fmt::format("{}; {}", text.substr(0, text.find_last_not_of('.') + 1), remedy)};
}

Error error_from(Code code) { return error_from(code, rd_kafka_err2str(code)); }

std::optional<Error> outage(const Client::Trouble& trouble) {
    if (trouble.refused) return Error{ErrorCode::unavailable, trouble.refused->what()};
    return trouble.down;
}

Client::Client(const Settings& settings, Role role, Conf conf, void* owner) : settings_(settings), owner_(owner) {
    rd_kafka_conf_set_opaque(conf.get(), this);
    rd_kafka_conf_set_error_cb(conf.get(), [](rd_kafka_t* instance, int code, const char* reason, void* self) {
        auto& client = *static_cast<Client*>(self);
        if (code != RD_KAFKA_RESP_ERR__FATAL) {
            client.note(static_cast<Code>(code), reason);
            return;
        }
        std::array<char, 512> why{};
        const auto cause = rd_kafka_fatal_error(instance, why.data(), why.size());
        const std::scoped_lock lock{client.mutex_};
        client.trouble_.fatal = error_from(cause, client.settings_.safe(why.data()));
    });
    rd_kafka_conf_set_socket_cb(conf.get(), [](int domain, int type, int protocol, void* self) {
        return static_cast<Client*>(self)->open_socket(domain, type, protocol);
    });
    rd_kafka_conf_set_closesocket_cb(
        conf.get(), [](int socket, void* self) { return static_cast<Client*>(self)->close_socket(socket); });
    if (!library_is_at_least(2, 4))
        rd_kafka_conf_interceptor_add_on_new(conf.get(), "millrace", stop_spinning, nullptr);
    if (settings.token) {
        rd_kafka_conf_enable_sasl_queue(conf.get(), 1);
        rd_kafka_conf_set_oauthbearer_token_refresh_cb(conf.get(), [](rd_kafka_t* instance, const char*, void* self) {
            static_cast<const Client*>(self)->refresh_token(instance);
        });
    }

    std::array<char, 512> why{};
    auto* given = conf.release();
    instance_ =
        rd_kafka_new(role == Role::consumer ? RD_KAFKA_CONSUMER : RD_KAFKA_PRODUCER, given, why.data(), why.size());
    if (instance_ == nullptr) {
        conf.reset(given);
        throw Error{ErrorCode::invalid_argument, "librdkafka cannot start: " + settings.safe(why.data())};
    }
    // The token source may block, so it runs on the instance's spare thread rather than on one that polls.
    if (settings.token) Fault{rd_kafka_sasl_background_callbacks_enable(instance_)}.reset();
    if (role == Role::admin) {
        const EventQueue main{rd_kafka_queue_get_main(instance_)}, spare{rd_kafka_queue_get_background(instance_)};
        rd_kafka_queue_forward(main.get(), spare.get());
    }
}

Client::~Client() { rd_kafka_destroy_flags(instance_, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE); }

void Client::cut() {
    std::unique_lock lock{mutex_};
    ending_ = true;
    for (const int socket : sockets_) shutdown(socket, SHUT_RDWR);
    socket_closed_.wait_for(lock, std::chrono::milliseconds{100}, [this] { return sockets_.empty(); });
}

int Client::open_socket(int domain, int type, int protocol) {
    const std::scoped_lock lock{mutex_};
    errno = ECANCELED;
    const int opened = ending_ ? -1 : socket(domain, type | SOCK_CLOEXEC, protocol);
    if (opened >= 0) sockets_.push_back(opened);
    return opened;
}

int Client::close_socket(int socket) {
    const std::scoped_lock lock{mutex_};
    std::erase(sockets_, socket);
    socket_closed_.notify_all();
    return close(socket);
}

Client::Trouble Client::trouble() const {
    const std::scoped_lock lock{mutex_};
    return trouble_;
}

void Client::recovered() {
    const std::scoped_lock lock{mutex_};
    trouble_.refused = trouble_.down = std::nullopt;
    last_failure_.clear();
}

void Client::note(Code code, std::string_view reason) {
    // A handshake that fails without ever having to wait for the broker comes as a failure to connect.
    if (code == RD_KAFKA_RESP_ERR__TRANSPORT && mentions(reason, "SSL routines") && mentions(reason, "certificate"))
        code = RD_KAFKA_RESP_ERR__SSL;
    auto text = settings_.safe(gist(reason));
    const std::scoped_lock lock{mutex_};
    if (code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN) {
        if (trouble_.down) return;
        trouble_.down = Error{ErrorCode::unavailable,
                              "no broker can be reached: " + (last_failure_.empty() ? text : last_failure_)};
    } else if (!is_refusal(code, reason)) {
        last_failure_ = std::move(text);
    } else if (code == RD_KAFKA_RESP_ERR__SSL) {
        trouble_.refused =
            Error{ErrorCode::denied, fmt::format("TLS failed: {}; check ca_file, cert_file and the host name", text)};
    } else {
        if (!library_is_at_least(2, 6, 1) && settings_.value(Role::admin, "sasl.mechanisms").starts_with("SCRAM")) {
            text += fmt::format("; SCRAM with Kafka 4 needs librdkafka 2.6.1 or newer, and this is {}",
                                rd_kafka_version_str());
        }
        trouble_.refused = Error{ErrorCode::denied, "the login failed: " + text};
    }
}

void Client::refresh_token(rd_kafka_t* instance) const {
    std::string failure;
    try {
        const auto token = settings_.token();
        const auto* principal = token.principal.empty() ? "millrace" : token.principal.c_str();
        // librdkafka's own reason may quote a part of the token.
        std::array<char, 512> unused{};
        if (rd_kafka_oauthbearer_set_token(instance, token.value.c_str(), token.expires.time_since_epoch().count(),
                                           principal, nullptr, 0, unused.data(),
                                           unused.size()) == RD_KAFKA_RESP_ERR_NO_ERROR) {
            return;
        }
        failure = "the token callback gave a token that is malformed or has expired";
    } catch (...) {
        failure = "the token callback threw: " + describe(std::current_exception());
    }
    rd_kafka_oauthbearer_set_token_failure(instance, failure.c_str());
}

}  // namespace millrace::kafka
