#pragma once

// Makes nlohmann::json mappable. No other Millrace header includes this one, and the program supplies nlohmann itself.

#include <millrace/json.hpp>

#include <nlohmann/json.hpp>

#include <cstdint>
#include <string>

/// Maps a type through its nlohmann `to_json` and `from_json`, whose rules for numbers then apply, not Millrace's.
/// Write it after the type, in the type's own namespace.
#define MILLRACE_NLOHMANN(Type) \
    [[maybe_unused]] constexpr void millrace_nlohmann(::millrace::detail::Tag<Type>) {}

namespace millrace::detail {

template <>
struct JsonMapping<nlohmann::json> {
    // Not `dump()`, which would turn NaN into null, and nest without limit.
    static void write(JsonWriter& writer, const nlohmann::json& value, const JsonPath& path) {
        using Type = nlohmann::json::value_t;
        switch (value.type()) {
            case Type::null: writer.null(); break;
            case Type::boolean: writer.boolean(value.get<bool>()); break;
            case Type::number_integer: writer.integer(value.get<std::int64_t>()); break;
            case Type::number_unsigned: writer.integer(value.get<std::uint64_t>()); break;
            case Type::number_float: writer.floating(value.get<double>(), path); break;
            case Type::string: writer.string(value.get_ref<const std::string&>(), path); break;
            case Type::array: write_as<nlohmann::json::array_t>(writer, value, path); break;
            case Type::object: write_as<nlohmann::json::object_t>(writer, value, path); break;
            default: path.fail("JSON cannot hold a binary or discarded value");
        }
    }

    static void read(JsonView view, nlohmann::json& value, const JsonPath& /*path*/) {
        value = nlohmann::json::parse(view.dump());
    }

private:
    template <class Container>
    static void write_as(JsonWriter& writer, const nlohmann::json& value, const JsonPath& path) {
        JsonMapping<Container>::write(writer, value.get_ref<const Container&>(), path);
    }
};

template <class T>
concept ThroughNlohmann = requires { millrace_nlohmann(Tag<T>{}); };

template <ThroughNlohmann T>
struct JsonMapping<T> {
    static void write(JsonWriter& writer, const T& value, const JsonPath& path) {
        validation::check(value, path);
        nlohmann::json json;
        try {
            json = value;
        } catch (...) {
            path.fail_with_current("to_json failed");
        }
        JsonMapping<nlohmann::json>::write(writer, json, path);
    }

    static void read(JsonView view, T& value, const JsonPath& path) {
        const auto json = read_value<nlohmann::json>(view, path);
        try {
            value = json.template get<T>();
        } catch (...) {
            path.fail_with_current("from_json failed");
        }
        validation::check(value, path);
    }
};

}  // namespace millrace::detail
