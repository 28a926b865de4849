#pragma once

#include <millrace/detail/json_reader.hpp>
#include <millrace/detail/json_writer.hpp>
#include <millrace/fields.hpp>

#include <array>
#include <charconv>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace millrace::detail {

/// Specialised for each mappable type with `write(writer, value, path)` and `read(view, value, path)`.
/// `read` replaces whatever the value held.
template <class T>
struct JsonMapping {};

template <class T>
concept Mapped = requires { &JsonMapping<T>::write; };

/// Types that can be empty. As a field, such a value is left out when empty, and may be absent.
template <class T>
concept Nullable = JsonMapping<T>::nullable;

template <class T>
concept JsonInteger = std::integral<T> && !std::same_as<T, bool> && sizeof(T) <= sizeof(std::int64_t);

template <class T>
using Widened = std::conditional_t<std::is_signed_v<T>, std::int64_t, std::uint64_t>;

template <class T>
T read_value(JsonView view, const JsonPath& path) {
    T value{};
    JsonMapping<T>::read(view, value, path);
    return value;
}

template <class Integer>
Integer read_integer(JsonView view, const JsonPath& path) {
    using Limits = std::numeric_limits<Integer>;
    if constexpr (Limits::is_signed) {
        return static_cast<Integer>(read_signed(view, Limits::min(), Limits::max(), path));
    } else {
        return static_cast<Integer>(read_unsigned(view, Limits::max(), path));
    }
}

namespace validation {

void validate() = delete;  // Hides the outer namespaces, so that only the type's own is searched.

template <class T>
void check(const T& value, const JsonPath& path) {
    if constexpr (requires { validate(value); }) {
        using Result = decltype(validate(value));
        static_assert(std::is_void_v<Result> || std::is_same_v<Result, bool>,
                      "validate(const T&) must return bool, or return void and throw on failure");
        bool valid = true;
        try {
            if constexpr (std::is_same_v<Result, bool>) {
                valid = validate(value);
            } else {
                validate(value);
            }
        } catch (...) {
            path.fail_with_current("failed validation");
        }
        if (!valid) path.fail("failed validation");
    } else {
        static_assert(!requires(T& changeable) { validate(changeable); }, "validate must take a const T&");
    }
}

}  // namespace validation

template <>
struct JsonMapping<bool> {
    static void write(JsonWriter& writer, bool value, const JsonPath& /*path*/) { writer.boolean(value); }
    static void read(JsonView view, bool& value, const JsonPath& path) { value = read_bool(view, path); }
};

template <JsonInteger T>
struct JsonMapping<T> {
    static void write(JsonWriter& writer, T value, const JsonPath& /*path*/) { writer.integer(Widened<T>{value}); }
    static void read(JsonView view, T& value, const JsonPath& path) { value = read_integer<T>(view, path); }
};

template <std::floating_point T>
struct JsonMapping<T> {
    static void write(JsonWriter& writer, T value, const JsonPath& path) { writer.floating(value, path); }
    static void read(JsonView view, T& value, const JsonPath& path) { read_floating(view, value, path); }
};

template <>
struct JsonMapping<std::string> {
    static void write(JsonWriter& writer, const std::string& value, const JsonPath& path) {
        writer.string(value, path);
    }
    static void read(JsonView view, std::string& value, const JsonPath& path) { value = read_string(view, path); }
};

/// False for an enum that nlohmann.hpp maps.
template <class T>
concept JsonEnum = std::is_enum_v<T> && !requires { millrace_nlohmann(Tag<T>{}); };

template <JsonEnum T>
struct JsonMapping<T> {
    static void write(JsonWriter& writer, T value, const JsonPath& path) {
        validation::check(value, path);
        if constexpr (named) {
            writer.string(name_of(value, millrace_enumerators(Tag<T>{}), path), path);
        } else {
            writer.integer(static_cast<Widened<Integer>>(value));
        }
    }

    static void read(JsonView view, T& value, const JsonPath& path) {
        if constexpr (named) {
            value = choose(view, millrace_enumerators(Tag<T>{}), path);
        } else {
            value = static_cast<T>(read_integer<Integer>(view, path));
        }
        validation::check(value, path);
    }

private:
    using Integer = std::underlying_type_t<T>;
    static constexpr bool named = requires { millrace_enumerators(Tag<T>{}); };

    template <auto... Values>
    static std::string_view name_of(T value, const Named<Values...>& enumerators, const JsonPath& path) {
        static constexpr std::array<T, sizeof...(Values)> values{Values...};
        for (std::size_t i = 0; i < values.size(); ++i) {
            if (values[i] == value) return enumerators.names[i];
        }
        path.fail("the value is not listed in MILLRACE_ENUM");
    }

    template <auto... Values>
    static T choose(JsonView view, const Named<Values...>& enumerators, const JsonPath& path) {
        static constexpr std::array<T, sizeof...(Values)> values{Values...};
        return values[read_choice(view, enumerators.names, path)];
    }
};

template <class T, class List = decltype(millrace_fields(Tag<T>{}))>
struct StructMapping;

template <class T, auto... Members>
struct StructMapping<T, Named<Members...>> {
    static void write(JsonWriter& writer, const T& value, const JsonPath& path) {
        validation::check(value, path);
        writer.open("{");
        [[maybe_unused]] std::size_t i = 0;
        (write_field(writer, names[i++], value.*Members, path), ...);
        writer.close("}");
    }

    static void read(JsonView view, T& value, const JsonPath& path) {
        std::array<JsonView, sizeof...(Members)> found{};
        find_members(view, names, found.data(), path);
        [[maybe_unused]] std::size_t i = 0;
        ((read_field(found[i], value.*Members, path.field(names[i])), ++i), ...);
        validation::check(value, path);
    }

private:
    static constexpr auto names = millrace_fields(Tag<T>{}).names;

    template <class Field>
    static void write_field(JsonWriter& writer, const std::string_view& name, const Field& field,
                            const JsonPath& path) {
        static_assert(Mapped<Field>, "a field's type has no JSON mapping; if it is a struct, give it MILLRACE_FIELDS");
        if constexpr (Nullable<Field>) {
            if (!field) return;
        }
        writer.field(name);
        JsonMapping<Field>::write(writer, field, path.field(name));
    }

    template <class Field>
    static void read_field(JsonView view, Field& field, const JsonPath& path) {
        static_assert(Mapped<Field>, "a field is const, or its type has no JSON mapping, such as MILLRACE_FIELDS");
        if (view) {
            JsonMapping<Field>::read(view, field, path);
        } else if constexpr (Nullable<Field>) {
            field.reset();
        } else {
            path.fail("missing");
        }
    }
};

template <class T>
    requires requires { millrace_fields(Tag<T>{}); }
struct JsonMapping<T> : StructMapping<T> {};

template <class Holder, class T>
struct NullableMapping {
    static constexpr bool nullable = true;

    static void write(JsonWriter& writer, const Holder& value, const JsonPath& path) {
        if (value) {
            JsonMapping<T>::write(writer, *value, path);
        } else {
            writer.null();
        }
    }

    static void read(JsonView view, Holder& value, const JsonPath& path) {
        if (view.is_null()) {
            value.reset();
        } else if constexpr (std::is_same_v<Holder, std::optional<T>>) {
            value.emplace(read_value<T>(view, path));
        } else {
            value = std::make_unique<T>(read_value<T>(view, path));
        }
    }
};

template <Mapped T>
struct JsonMapping<std::optional<T>> : NullableMapping<std::optional<T>, T> {};

template <Mapped T>
struct JsonMapping<std::unique_ptr<T>> : NullableMapping<std::unique_ptr<T>, T> {};

template <Mapped T>
struct JsonMapping<std::shared_ptr<T>> : NullableMapping<std::shared_ptr<T>, T> {};

template <class Range>
struct ArrayMapping {
    static void write(JsonWriter& writer, const Range& range, const JsonPath& path) {
        writer.open("[");
        std::size_t index = 0;
        for (const auto& element : range) {
            writer.next();
            JsonMapping<typename Range::value_type>::write(writer, element, path.element(index++));
        }
        writer.close("]");
    }

    static void read(JsonView view, Range& range, const JsonPath& path) {
        if constexpr (growable) {
            range.clear();
        } else if (count_elements(view, path) != range.size()) {
            path.fail("expected array of length " + std::to_string(range.size()));
        }
        read_elements(view, &range, &read_element, path);
    }

private:
    static constexpr bool growable = requires(Range& range) { range.clear(); };

    static void read_element(void* target, std::size_t index, JsonView view, const JsonPath& path) {
        auto& range = *static_cast<Range*>(target);
        auto element = read_value<typename Range::value_type>(view, path);
        if constexpr (!growable) {
            range[index] = std::move(element);
        } else if constexpr (requires { typename Range::key_type; }) {
            range.insert(std::move(element));
        } else {
            range.push_back(std::move(element));
        }
    }
};

template <Mapped T, class Allocator>
struct JsonMapping<std::vector<T, Allocator>> : ArrayMapping<std::vector<T, Allocator>> {};

template <Mapped T, std::size_t Size>
struct JsonMapping<std::array<T, Size>> : ArrayMapping<std::array<T, Size>> {};

// Sets and maps are known by their shape, which spares every user the headers of those that they do not use.
template <class T>
concept JsonSet = std::same_as<typename T::key_type, typename T::value_type> && Mapped<typename T::key_type> &&
                  requires(T& set, typename T::key_type key) { set.insert(std::move(key)); };

template <class T>
concept JsonMap = (std::same_as<typename T::key_type, std::string> || JsonInteger<typename T::key_type>) &&
                  Mapped<typename T::mapped_type> && requires(T& map, typename T::key_type key) { map.at(key); };

template <JsonSet T>
struct JsonMapping<T> : ArrayMapping<T> {};

template <JsonMap T>
struct JsonMapping<T> {
    static void write(JsonWriter& writer, const T& map, const JsonPath& path) {
        writer.open("{");
        for (const auto& [key, value] : map) {
            if constexpr (JsonInteger<Key>) {
                writer.next();
                writer.raw("\"");
                writer.integer(Widened<Key>{key});
                writer.raw("\":");
            } else {
                writer.entry(key, path);
            }
            JsonMapping<Value>::write(writer, value, path.entry());
        }
        writer.close("}");
    }

    static void read(JsonView view, T& map, const JsonPath& path) {
        map.clear();
        read_entries(view, &map, &read_entry, path);
    }

private:
    using Key = typename T::key_type;
    using Value = typename T::mapped_type;

    static Key read_key(std::string_view name, const JsonPath& path) {
        if constexpr (JsonInteger<Key>) {
            Widened<Key> wide{};
            const auto [end, error] = std::from_chars(name.data(), name.data() + name.size(), wide);
            const auto key = static_cast<Key>(wide);
            if (error == std::errc{} && end == name.data() + name.size() && Widened<Key>{key} == wide) return key;
            path.fail("expected the member's name to be an integer that fits the map's key");
        } else {
            return Key(name);
        }
    }

    static void read_entry(void* target, std::string_view name, JsonView view, const JsonPath& path) {
        static_cast<T*>(target)->insert_or_assign(read_key(name, path), read_value<Value>(view, path));
    }
};

}  // namespace millrace::detail
