#pragma once

// The encodings that AWS speaks: base64, digests, forms, JSON and XML.

#include <millrace/detail/json_reader.hpp>

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace millrace::aws {

using detail::JsonView;

/// Names and their values: an environment, a profile, or the children of an XML element.
using Fields = std::map<std::string, std::string, std::less<>>;

/// Empty if there is no such field.
std::string value_of(const Fields& fields, std::string_view name);

/// Whether it is UTF-8 with only the characters that SQS allows.
bool is_lawful_text(std::string_view text);

/// Whether it has only ASCII letters, digits and characters of `others`.
bool is_word(std::string_view text, std::string_view others);

std::optional<std::string> from_base64(std::string_view text);

std::string sha256(std::string_view bytes);
std::string hmac_sha256(std::string_view key, std::string_view bytes);

/// Appends `&NAME=VALUE`, with the value percent-encoded.
void append_field(std::string& form, std::string_view name, std::string_view value);

/// Appends a JSON string. Throws unless the text is UTF-8.
void append_string(std::string& json, std::string_view text);

/// Empty unless the member is a string.
std::string_view text_at(JsonView object, std::string_view member);

/// Calls `visit(element)` for each element. Anything but an array has none.
template <class Visit>
void each_element(std::optional<JsonView> array, Visit visit) {
    if (!array || !array->is_array()) return;
    const auto read = [](void* target, std::size_t, JsonView element, const detail::JsonPath&) {
        (*static_cast<Visit*>(target))(element);
    };
    detail::read_elements(*array, &visit, read, detail::JsonPath::reading());
}

/// Calls `visit(name, value)` for each member. Anything but an object has none.
template <class Visit>
void each_member(std::optional<JsonView> object, Visit visit) {
    if (!object || !object->is_object()) return;
    const auto read = [](void* target, std::string_view name, JsonView value, const detail::JsonPath&) {
        (*static_cast<Visit*>(target))(name, value);
    };
    detail::read_entries(*object, &visit, read, detail::JsonPath::reading());
}

/// The members that are strings, of a JSON object or of its member `inner`. None if the text is not JSON.
Fields json_fields(std::string_view json, std::string_view inner = {});

/// The children of the first element called `name`. None if there is none, or the text is not XML.
Fields xml_fields(std::string_view xml, const char* name);

/// The same for each child of that element.
std::vector<Fields> xml_list(std::string_view xml, const char* name);

}  // namespace millrace::aws
