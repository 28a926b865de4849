#pragma once

// The framing of AMQP 0-9-1. Messages are read and written with this, in place; methods.hpp has the other traffic.

#include <millrace/error.hpp>

#include <array>
#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace millrace::amqp {

inline constexpr std::size_t max_short_string = 255;
inline constexpr std::size_t max_body = std::size_t{512} << 20U;  ///< No setting of RabbitMQ allows more.
inline constexpr std::size_t frame_overhead = 8;
inline constexpr std::uint16_t basic_class = 60;

/// The class in the high half, and the method in the low.
enum class Method : std::uint32_t {
    connection_start = 0x000A000A,
    connection_tune = 0x000A001E,
    connection_open_ok = 0x000A0029,
    connection_close = 0x000A0032,
    connection_close_ok = 0x000A0033,
    connection_blocked = 0x000A003C,
    connection_unblocked = 0x000A003D,
    channel_open_ok = 0x0014000B,
    channel_close = 0x00140028,
    channel_close_ok = 0x00140029,
    queue_declare_ok = 0x0032000B,
    basic_cancel = 0x003C001E,
    basic_publish = 0x003C0028,
    basic_return = 0x003C0032,
    basic_deliver = 0x003C003C,
    basic_ack = 0x003C0050,
    basic_nack = 0x003C0078,
};

[[noreturn]] inline void malformed() { throw Error{ErrorCode::unavailable, "it sent a malformed AMQP frame"}; }

/// Takes big-endian values from the front of some bytes, and throws Error rather than pass their end.
class Reader {
public:
    explicit Reader(std::string_view bytes) : rest_(bytes) {}

    std::string_view rest() const { return rest_; }

    std::string_view bytes(std::size_t count) {
        if (count > rest_.size()) malformed();
        const std::string_view taken{rest_.data(), count};
        rest_.remove_prefix(count);
        return taken;
    }

    template <std::unsigned_integral Number>
    Number number() {
        std::uint64_t value = 0;
        for (const char byte : bytes(sizeof(Number))) value = value << 8U | static_cast<std::uint8_t>(byte);
        return static_cast<Number>(value);
    }

    std::string_view short_string() { return bytes(number<std::uint8_t>()); }
    std::string_view long_string() { return bytes(number<std::uint32_t>()); }

    /// What has been taken since `rest()` was `earlier`.
    std::string_view since(std::string_view earlier) const { return earlier.substr(0, earlier.size() - rest_.size()); }

private:
    std::string_view rest_;
};

/// Overwrites the bytes from `at`.
template <std::unsigned_integral Number>
void store(char* at, Number value) {
    for (std::size_t i = 0; i < sizeof value; ++i) at[i] = static_cast<char>(value >> (8 * (sizeof value - 1 - i)));
}

/// Appends each number, big-endian.
template <std::unsigned_integral... Numbers>
void put(std::string& out, Numbers... values) {
    std::array<char, (sizeof values + ...)> bytes{};
    char* at = bytes.data();
    ((store(at, values), at += sizeof values), ...);
    out.append(bytes.data(), bytes.size());
}

/// The caller has checked the length.
inline void put_short_string(std::string& out, std::string_view text) {
    out.push_back(static_cast<char>(text.size()));
    out.append(text);
}

inline void put_long_string(std::string& out, std::string_view text) {
    put(out, static_cast<std::uint32_t>(text.size()));
    out.append(text);
}

struct Frame {
    enum class Type : std::uint8_t { method = 1, header = 2, body = 3, heartbeat = 8 };
    static constexpr char end = '\xCE';

    /// These two are for method frames.
    Method method() const { return Method{Reader{payload}.number<std::uint32_t>()}; }
    std::string_view arguments() const { return payload.substr(sizeof(Method)); }

    Type type;
    std::uint16_t channel;
    std::string_view payload;
};

/// Takes a frame from the front of `input`, if a whole one is there. Throws Error.
inline std::optional<Frame> take_frame(std::string_view& input) {
    // Far above the agreed size, since RabbitMQ does not split a header that it has made too long with x-death.
    constexpr std::size_t longest = std::size_t{4} << 20U;
    if (input.size() < frame_overhead) return std::nullopt;
    Reader reader{input};
    const Frame::Type type{reader.number<std::uint8_t>()};
    const auto channel = reader.number<std::uint16_t>();
    const auto size = reader.number<std::uint32_t>();
    if (size > longest || (type == Frame::Type::method && size < sizeof(Method))) malformed();
    if (reader.rest().size() <= size) return std::nullopt;
    const Frame frame{type, channel, reader.bytes(size)};
    if (reader.bytes(1)[0] != Frame::end) malformed();
    input = reader.rest();
    return frame;
}

/// Follow it with `size` bytes and `Frame::end`.
inline void begin_frame(std::string& out, Frame::Type type, std::uint16_t channel, std::size_t size) {
    put(out, static_cast<std::uint8_t>(type), channel, static_cast<std::uint32_t>(size));
}

inline void put_frame(std::string& out, const Frame& frame) {
    begin_frame(out, frame.type, frame.channel, frame.payload.size());
    out.append(frame.payload).push_back(Frame::end);
}

}  // namespace millrace::amqp
