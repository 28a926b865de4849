#include <millrace/json.hpp>
#include <millrace/message.hpp>

#include "core/digits.hpp"

namespace millrace {
namespace {

/// Writes straight to the text, since a stream handler waits on this for every message.
class LineWriter {
public:
    explicit LineWriter(std::string& line) : writer_(line) {}

    void write(const Message& message) {
        writer_.open("{");
        put_or_null("id", message.id());
        put_or_null("key", message.key());
        const auto letter = message.dead_letter();
        writer_.field("attempt");
        writer_.integer(std::int64_t{letter ? letter->attempts : message.attempt()});
        writer_.field("headers");
        writer_.open("{");
        for (const auto& [name, value] : message.headers())
            is_utf8(name) ? put(name, value) : put(to_base64(name), value);
        writer_.close("}");
        put_if_any("content_type", message.content_type());
        put_if_any("routing_key", message.routing_key());
        put_if_any("reply_to", message.reply_to());
        put_if_any("correlation_id", message.correlation_id());
        if (letter) {
            put("error", letter->reason);
            put_if_any("handler", letter->handler);
            put("failed_at", format_timestamp(letter->time));
        }
        put("body", message.body());
        writer_.close("}");
        writer_.finish();
    }

private:
    /// JSON holds only UTF-8, so other bytes go under NAME_base64.
    void put(std::string_view name, std::string_view bytes) {
        if (!is_utf8(bytes)) return put(std::string{name} + "_base64", to_base64(bytes));
        writer_.entry(name, path_);
        writer_.string(bytes, path_);
    }

    void put_if_any(std::string_view name, std::string_view bytes) {
        if (!bytes.empty()) put(name, bytes);
    }

    void put_or_null(std::string_view name, std::string_view bytes) {
        if (!bytes.empty()) return put(name, bytes);
        writer_.field(name);
        writer_.null();
    }

    detail::JsonWriter writer_;
    detail::JsonPath path_ = detail::JsonPath::writing();
};

}  // namespace

std::string Message::to_json_line() const {
    std::string line;
    LineWriter{line}.write(*this);
    return line;
}

}  // namespace millrace
