#include "drivers/aws/encoding.hpp"

#include <millrace/detail/json_writer.hpp>
#include <millrace/json.hpp>

#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>
#include <pugixml.hpp>

#include <algorithm>

#include "core/text.hpp"

namespace millrace::aws {
namespace {

bool is_alphanumeric(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9'); }

unsigned char* bytes_of(std::string& text) { return reinterpret_cast<unsigned char*>(text.data()); }
const unsigned char* bytes_of(std::string_view text) { return reinterpret_cast<const unsigned char*>(text.data()); }

pugi::xml_node find_element(pugi::xml_document& document, std::string_view xml, std::string_view name) {
    if (!document.load_buffer(xml.data(), xml.size())) return {};
    return document.find_node([name](pugi::xml_node node) { return node.name() == name; });
}

Fields children_of(pugi::xml_node element) {
    Fields fields;
    for (const auto child : element) fields[child.name()] = child.child_value();
    return fields;
}

}  // namespace

std::string value_of(const Fields& fields, std::string_view name) {
    const auto found = fields.find(name);
    return found == fields.end() ? "" : found->second;
}

bool is_lawful_text(std::string_view text) {
    const auto is_control = [](unsigned char c) { return c < ' ' && c != '\t' && c != '\n' && c != '\r'; };
    return std::ranges::none_of(text, is_control) && is_utf8(text) && text.find("\xEF\xBF\xBE") == npos &&
           text.find("\xEF\xBF\xBF") == npos;
}

bool is_word(std::string_view text, std::string_view others) {
    return std::ranges::all_of(text, [others](char c) { return is_alphanumeric(c) || others.find(c) != npos; });
}

std::optional<std::string> from_base64(std::string_view text) {
    const auto digits = text.substr(0, text.find_last_not_of('=') + 1);
    if (digits.empty()) return "";
    const auto padding = text.size() - digits.size();
    if (text.size() % 4 != 0 || padding > 2 || !is_word(digits, "+/")) return std::nullopt;
    std::string bytes(text.size() / 4 * 3, '\0');
    EVP_DecodeBlock(bytes_of(bytes), bytes_of(text), static_cast<int>(text.size()));
    bytes.resize(bytes.size() - padding);
    return bytes;
}

std::string sha256(std::string_view bytes) {
    std::string digest(SHA256_DIGEST_LENGTH, '\0');
    EVP_Digest(bytes.data(), bytes.size(), bytes_of(digest), nullptr, EVP_sha256(), nullptr);
    return digest;
}

std::string hmac_sha256(std::string_view key, std::string_view bytes) {
    std::string digest(SHA256_DIGEST_LENGTH, '\0');
    HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()), bytes_of(bytes), bytes.size(), bytes_of(digest),
         nullptr);
    return digest;
}

void append_field(std::string& form, std::string_view name, std::string_view value) {
    // Exactly as botocore does, because moto checks a signature against its own encoding of the form.
    constexpr std::string_view digits = "0123456789ABCDEF";
    form.append("&").append(name).append("=");
    for (const char c : value) {
        if (is_alphanumeric(c) || c == '-' || c == '_' || c == '.' || c == '~') {
            form += c;
        } else if (c == ' ') {
            form += '+';
        } else {
            const auto byte = static_cast<unsigned char>(c);
            form += {'%', digits[byte / 16], digits[byte % 16]};
        }
    }
}

void append_string(std::string& json, std::string_view text) { detail::append_json(json, text); }

std::string_view text_at(JsonView object, std::string_view member) {
    const auto found = object.find(member);
    return found && found->is_string() ? found->as_string() : "";
}

Fields json_fields(std::string_view json, std::string_view inner) {
    Fields fields;
    if (!is_json(json)) return fields;
    const detail::ScratchJson document{json};
    each_member(inner.empty() ? document.root() : document.root().find(inner), [&](auto name, JsonView value) {
        if (value.is_string()) fields.emplace(name, value.as_string());
    });
    return fields;
}

Fields xml_fields(std::string_view xml, const char* name) {
    pugi::xml_document document;
    return children_of(find_element(document, xml, name));
}

std::vector<Fields> xml_list(std::string_view xml, const char* name) {
    pugi::xml_document document;
    std::vector<Fields> list;
    for (const auto member : find_element(document, xml, name)) list.push_back(children_of(member));
    return list;
}

}  // namespace millrace::aws
