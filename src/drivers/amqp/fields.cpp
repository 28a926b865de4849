#include "drivers/amqp/fields.hpp"

#include <millrace/time.hpp>

#include <fmt/core.h>

#include <bit>

namespace millrace::amqp {
namespace {

constexpr int deepest = 32;

// The letters are RabbitMQ's, which differ from the specification's.
std::string_view take_content(char type, Reader& reader) {
    switch (type) {
        case 'V': return {};
        case 't':
        case 'b':
        case 'B': return reader.bytes(1);
        case 's':
        case 'u': return reader.bytes(2);
        case 'I':
        case 'i':
        case 'f': return reader.bytes(4);
        case 'D': return reader.bytes(5);
        case 'l':
        case 'L':
        case 'd':
        case 'T': return reader.bytes(8);
        case 'S':
        case 'x':
        case 'A':
        case 'F': return reader.long_string();
        default: malformed();
    }
}

std::string json_string(std::string_view text) {
    std::string out{'"'};
    for (const char letter : text) {
        if (letter == '"' || letter == '\\') out += '\\';
        static_cast<unsigned char>(letter) < ' ' ? out += fmt::format("\\u{:04x}", int{letter}) : out += letter;
    }
    return out + '"';
}

std::string decimal(Reader reader) {
    const std::size_t places = reader.number<std::uint8_t>();
    const std::int64_t value = static_cast<std::int32_t>(reader.number<std::uint32_t>());
    auto digits = fmt::format("{:0{}}", std::abs(value), places + 1);
    if (places > 0) digits.insert(digits.size() - places, 1, '.');
    return value < 0 ? '-' + digits : digits;
}

std::string time(std::uint64_t seconds) {
    if (seconds > last_second) return std::to_string(seconds);
    return format_timestamp(Timestamp{std::chrono::seconds{seconds}});
}

}  // namespace

Field::Field(Reader& reader) {
    const auto start = reader.rest();
    content_ = take_content(reader.bytes(1).front(), reader);
    encoded_ = reader.since(start);
}

std::string Field::text() const {
    Reader reader{content_};
    switch (type()) {
        case 't': return content_.front() != 0 ? "true" : "false";
        case 'b': return std::to_string(static_cast<std::int8_t>(reader.number<std::uint8_t>()));
        case 'B': return std::to_string(reader.number<std::uint8_t>());
        case 's': return std::to_string(static_cast<std::int16_t>(reader.number<std::uint16_t>()));
        case 'u': return std::to_string(reader.number<std::uint16_t>());
        case 'I': return std::to_string(static_cast<std::int32_t>(reader.number<std::uint32_t>()));
        case 'i': return std::to_string(reader.number<std::uint32_t>());
        case 'l':
        case 'L': return std::to_string(static_cast<std::int64_t>(reader.number<std::uint64_t>()));
        case 'f': return fmt::format("{}", std::bit_cast<float>(reader.number<std::uint32_t>()));
        case 'd': return fmt::format("{}", std::bit_cast<double>(reader.number<std::uint64_t>()));
        case 'D': return decimal(reader);
        case 'T': return time(reader.number<std::uint64_t>());
        case 'A':
        case 'F': return json(0);
        default: return std::string{content_};
    }
}

std::string Field::json(int depth) const {
    if (depth == deepest) return "null";
    switch (type()) {
        case 'V': return "null";
        case 'S':
        case 'x':
        case 'T': return json_string(text());
        case 'A': return '[' + members(depth) + ']';
        case 'F': return '{' + members(depth) + '}';
        default: return text();
    }
}

std::string Field::members(int depth) const {
    std::string out;
    for (Reader reader{content_}; !reader.rest().empty();) {
        if (!out.empty()) out += ',';
        if (type() == 'F') out += json_string(reader.short_string()) + ':';
        out += Field{reader}.json(depth + 1);
    }
    return out;
}

}  // namespace millrace::amqp
