#include "drivers/amqp/methods.hpp"

#if __has_include(<rabbitmq-c/amqp.h>)
#include <rabbitmq-c/amqp.h>
#include <rabbitmq-c/framing.h>
#else
#include <amqp.h>
#include <amqp_framing.h>
#endif

#include <span>

#include "core/text.hpp"

namespace millrace::amqp {
namespace {

// rabbitmq-c only reads through these pointers.
amqp_bytes_t bytes(std::string_view text) { return {text.size(), const_cast<char*>(text.empty() ? "" : text.data())}; }

std::string_view view(amqp_bytes_t bytes) { return {static_cast<const char*>(bytes.bytes), bytes.len}; }

amqp_table_t table(std::span<amqp_table_entry_t> entries) { return {static_cast<int>(entries.size()), entries.data()}; }

amqp_table_entry_t text_entry(std::string_view name, std::string_view text) {
    return {bytes(name), {AMQP_FIELD_KIND_UTF8, {.bytes = bytes(text)}}};
}

std::vector<amqp_table_entry_t> entries_of(const Arguments& arguments) {
    std::vector<amqp_table_entry_t> entries;
    for (const auto& [name, value] : arguments) {
        if (const auto* text = std::get_if<std::string>(&value)) {
            entries.push_back(text_entry(name, *text));
        } else {
            entries.push_back({bytes(name), {AMQP_FIELD_KIND_I64, {.i64 = std::get<std::int64_t>(value)}}});
        }
    }
    return entries;
}

Request encode_fields(amqp_method_number_t method, void* fields) {
    std::array<char, 4096> space;  // The smallest frame that a broker must take.
    store(space.data(), method);
    const auto rest = std::span{space}.subspan(sizeof method);
    const int size = amqp_encode_method(method, fields, {rest.size() - frame_overhead, rest.data()});
    if (size < 0) throw Error{ErrorCode::too_large, "a name or password does not fit in an AMQP frame"};
    return {{space.data(), sizeof method + static_cast<std::size_t>(size)}};
}

template <class Fields>
Request encode(amqp_method_number_t method, Fields fields) {
    return encode_fields(method, &fields);
}

/// A method's fields, which view its frame.
template <class Fields>
class Decoded {
public:
    explicit Decoded(const Frame& frame) {
        init_amqp_pool(&pool_, 4096);
        const auto method = static_cast<amqp_method_number_t>(frame.method());
        if (amqp_decode_method(method, &pool_, bytes(frame.arguments()), &fields_) == AMQP_STATUS_OK) return;
        empty_amqp_pool(&pool_);
        malformed();
    }
    ~Decoded() { empty_amqp_pool(&pool_); }
    Decoded(const Decoded&) = delete;
    Decoded& operator=(const Decoded&) = delete;

    const Fields* operator->() const { return static_cast<const Fields*>(fields_); }

private:
    amqp_pool_t pool_{};
    void* fields_ = nullptr;
};

template <class Close>
Reply read_refusal(const Frame& frame) {
    const Decoded<Close> close{frame};
    const auto code = close->reply_code == Reply::ok ? Reply::channel_error : Reply::Code{close->reply_code};
    return {.code = code, .text = printable(view(close->reply_text))};
}

Request queue_declaration(std::string_view name, bool passive, bool exclusive, const Arguments& arguments) {
    auto entries = entries_of(arguments);
    return encode(AMQP_QUEUE_DECLARE_METHOD,
                  amqp_queue_declare_t{0, bytes(name), passive, !exclusive, exclusive, 0, 0, table(entries)});
}

Request exchange_declaration(std::string_view name, std::string_view type, bool passive) {
    return encode(AMQP_EXCHANGE_DECLARE_METHOD,
                  amqp_exchange_declare_t{0, bytes(name), bytes(type), passive, 1, 0, 0, 0, {}});
}

}  // namespace

int read_major_version(const Frame& start) {
    // Older rabbitmq-c follows nested tables until the stack ends. A real greeting is a few hundred bytes.
    if (start.payload.size() > 4096) malformed();
    const Decoded<amqp_connection_start_t> fields{start};
    const auto& properties = fields->server_properties;
    for (const auto& [name, value] : std::span{properties.entries, static_cast<std::size_t>(properties.num_entries)}) {
        if (view(name) != "version" || value.kind != AMQP_FIELD_KIND_UTF8) continue;
        const auto version = view(value.value.bytes);
        return parse_number<int>(version.substr(0, version.find('.'))).value_or(0);
    }
    return 0;
}

Tuning read_tuning(const Frame& tune) {
    const Decoded<amqp_connection_tune_t> fields{tune};
    return {fields->channel_max, fields->frame_max, fields->heartbeat};
}

Reply read_reply(const Frame& frame) {
    switch (frame.method()) {
        case Method::connection_close: return read_refusal<amqp_connection_close_t>(frame);
        case Method::channel_close: return read_refusal<amqp_channel_close_t>(frame);
        case Method::queue_declare_ok: {
            const Decoded<amqp_queue_declare_ok_t> queue{frame};
            return {.messages = queue->message_count, .consumers = queue->consumer_count};
        }
        default: return {};
    }
}

namespace request {

Request log_in(std::string_view user, std::string_view password) {
    std::vector<amqp_table_entry_t> capabilities;
    for (const auto* name : {"authentication_failure_close", "basic.nack", "connection.blocked",
                             "consumer_cancel_notify", "exchange_exchange_bindings", "publisher_confirms"}) {
        capabilities.push_back({bytes(name), {AMQP_FIELD_KIND_BOOLEAN, {.boolean = 1}}});
    }
    std::array properties{
        text_entry("product", "Millrace"),
        amqp_table_entry_t{bytes("capabilities"), {AMQP_FIELD_KIND_TABLE, {.table = table(capabilities)}}}};
    std::string secret{'\0'};
    secret.append(user).append(1, '\0').append(password);
    return encode(AMQP_CONNECTION_START_OK_METHOD,
                  amqp_connection_start_ok_t{table(properties), bytes("PLAIN"), bytes(secret), bytes("en_US")});
}

Request tune(const Tuning& tuning) {
    return encode(AMQP_CONNECTION_TUNE_OK_METHOD,
                  amqp_connection_tune_ok_t{tuning.channel_max, tuning.frame_max, tuning.heartbeat});
}

Request open_connection(std::string_view vhost) {
    return encode(AMQP_CONNECTION_OPEN_METHOD, amqp_connection_open_t{bytes(vhost), bytes(""), 0});
}

Request close_connection() {
    return encode(AMQP_CONNECTION_CLOSE_METHOD, amqp_connection_close_t{AMQP_REPLY_SUCCESS, bytes(""), 0, 0});
}

Request open_channel() { return encode(AMQP_CHANNEL_OPEN_METHOD, amqp_channel_open_t{bytes("")}); }

Request close_channel() {
    return encode(AMQP_CHANNEL_CLOSE_METHOD, amqp_channel_close_t{AMQP_REPLY_SUCCESS, bytes(""), 0, 0});
}

Request channel_closed() { return encode(AMQP_CHANNEL_CLOSE_OK_METHOD, amqp_channel_close_ok_t{}); }

Request confirm_publishes() { return encode(AMQP_CONFIRM_SELECT_METHOD, amqp_confirm_select_t{}); }

Request find_exchange(std::string_view name) { return exchange_declaration(name, "", true); }

Request declare_exchange(std::string_view name, std::string_view type) {
    return exchange_declaration(name, type, false);
}

Request bind_exchange(std::string_view name, std::string_view source, const Arguments& arguments) {
    auto entries = entries_of(arguments);
    return encode(AMQP_EXCHANGE_BIND_METHOD,
                  amqp_exchange_bind_t{0, bytes(name), bytes(source), bytes(""), 0, table(entries)});
}

Request find_queue(std::string_view name) { return queue_declaration(name, true, false, {}); }

Request declare_queue(std::string_view name, const Arguments& arguments) {
    return queue_declaration(name, false, false, arguments);
}

Request declare_exclusive_queue(std::string_view name, const Arguments& arguments) {
    return queue_declaration(name, false, true, arguments);
}

Request delete_queue(std::string_view name) {
    return encode(AMQP_QUEUE_DELETE_METHOD, amqp_queue_delete_t{0, bytes(name), 0, 0, 0});
}

Request delete_idle_queue(std::string_view name) {
    return encode(AMQP_QUEUE_DELETE_METHOD, amqp_queue_delete_t{0, bytes(name), 1, 1, 0});
}

Request bind_queue(std::string_view name, std::string_view source, std::string_view key, const Arguments& arguments) {
    auto entries = entries_of(arguments);
    return encode(AMQP_QUEUE_BIND_METHOD,
                  amqp_queue_bind_t{0, bytes(name), bytes(source), bytes(key), 0, table(entries)});
}

Request prefetch(std::uint16_t messages) { return encode(AMQP_BASIC_QOS_METHOD, amqp_basic_qos_t{0, messages, 0}); }

Request consume(std::string_view queue, std::string_view tag, const Arguments& arguments) {
    auto entries = entries_of(arguments);
    return encode(AMQP_BASIC_CONSUME_METHOD,
                  amqp_basic_consume_t{0, bytes(queue), bytes(tag), 0, 0, 0, 0, table(entries)});
}

Request cancel(std::string_view tag) { return encode(AMQP_BASIC_CANCEL_METHOD, amqp_basic_cancel_t{bytes(tag), 0}); }

Request ack(std::uint64_t tag, bool multiple) { return encode(AMQP_BASIC_ACK_METHOD, amqp_basic_ack_t{tag, multiple}); }

Request requeue(std::uint64_t tag, bool multiple) {
    return encode(AMQP_BASIC_NACK_METHOD, amqp_basic_nack_t{tag, multiple, 1});
}

}  // namespace request
}  // namespace millrace::amqp
