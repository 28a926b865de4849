#include <millrace/json.hpp>
#include <millrace/message.hpp>

#include <openssl/evp.h>

namespace millrace {
namespace {

std::string base64(std::string_view bytes) {
    std::string text((bytes.size() + 2) / 3 * 4, '\0');
    EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()), reinterpret_cast<const unsigned char*>(bytes.data()),
                    static_cast<int>(bytes.size()));
    return text;
}

/// JSON holds only UTF-8, so other bytes go under NAME_base64.
void put_bytes(Json& object, const std::string& name, std::string_view bytes) {
    if (is_utf8(bytes)) {
        object[name] = bytes;
    } else {
        object[name + "_base64"] = base64(bytes);
    }
}

void put_if_any(Json& object, const std::string& name, std::string_view bytes) {
    if (!bytes.empty()) put_bytes(object, name, bytes);
}

Json as_json(const Message& message) {
    auto object = Json::object();
    for (const auto& [name, value] : {std::pair{"id", message.id()}, {"key", message.key()}}) {
        if (value.empty()) object[name] = nullptr;
        put_if_any(object, name, value);
    }
    const auto letter = message.dead_letter();
    object["attempt"] = letter ? letter->attempts : message.attempt();
    auto headers = Json::object();
    for (const auto& [name, value] : message.headers()) put_bytes(headers, is_utf8(name) ? name : base64(name), value);
    object["headers"] = std::move(headers);
    put_if_any(object, "content_type", message.content_type());
    put_if_any(object, "routing_key", message.routing_key());
    if (letter) {
        put_bytes(object, "error", letter->reason);
        put_if_any(object, "handler", letter->handler);
        object["failed_at"] = format_timestamp(letter->time);
    }
    put_bytes(object, "body", message.body());
    return object;
}

}  // namespace

std::string Message::to_json_line() const { return as_json(*this).dump(); }

}  // namespace millrace
