#pragma once

#include <millrace/json.hpp>

#include <string>
#include <string_view>

namespace millrace {

/// How a `T` becomes a body, and back. This one is JSON; specialise it with the same three members for anything else.
/// `decode` throws for a body that is not a `T`. `content_type` may also be a function.
template <class T>
struct Codec {
    static_assert(JsonMappable<T>,
                  "Millrace cannot encode or decode this type: list its members with "
                  "MILLRACE_FIELDS(Type, a, b), or specialise millrace::Codec<Type>");
    using JsonMapping = T;

    static constexpr std::string_view content_type = "application/json";
    static std::string encode(const T& value) { return to_json(value); }
    static T decode(std::string_view body) { return from_json<T>(body); }
};

}  // namespace millrace
