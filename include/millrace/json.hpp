#pragma once

#include <millrace/detail/json_mapping.hpp>
#include <millrace/error.hpp>
#include <millrace/fields.hpp>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <list>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace millrace {

class Json;

namespace detail {

template <>
struct MILLRACE_API JsonMapping<Json> {
    static void write(JsonWriter& writer, const Json& value, const JsonPath& path);
    static void read(JsonView view, Json& value, const JsonPath& path);
};

/// Text that can be written as a JSON string, but cannot own one that is read.
template <class T>
concept BorrowedText =
    std::same_as<T, std::string_view> || std::same_as<std::decay_t<const T>, const char*> || std::same_as<T, char*>;

}  // namespace detail

/// A type that converts to and from JSON: a number, bool, string, enum, Json, struct with MILLRACE_FIELDS, or an
/// optional, smart pointer, vector, array, set or map of those.
template <class T>
concept JsonMappable = detail::Mapped<std::remove_cvref_t<T>>;

namespace detail {

template <class T>
concept JsonWritable = JsonMappable<T> || BorrowedText<T>;

/// Like `to_json`, but appends. If it throws, `out` holds what it held before.
template <JsonWritable T>
void append_json(std::string& out, const T& value) {
    JsonWriter writer(out);
    const auto path = JsonPath::writing();
    if constexpr (JsonMappable<T>) {
        JsonMapping<T>::write(writer, value, path);
    } else if constexpr (std::is_array_v<T>) {
        const std::string_view whole(value, std::extent_v<T>);
        writer.string(whole.substr(0, whole.find('\0')), path);
    } else {
        if constexpr (std::is_pointer_v<T>) {
            if (value == nullptr) path.fail("the string is a null pointer");
        }
        writer.string(value, path);
    }
    writer.finish();
}

/// Like `from_json`, for a value that is parsed already. Paths in errors start at that value.
template <JsonMappable T>
std::remove_cvref_t<T> read_json(JsonView view) {
    return detail::read_value<std::remove_cvref_t<T>>(view, JsonPath::reading());
}

}  // namespace detail

/// Minified JSON. Throws an `invalid_argument` Error, with the path, for a value that JSON cannot hold or that fails
/// its `validate`.
template <detail::JsonWritable T>
std::string to_json(const T& value) {
    std::string out;
    detail::append_json(out, value);
    return out;
}

/// Throws an `undecodable` Error, with the path, unless the text is JSON that fits T and passes its `validate`.
template <JsonMappable T>
std::remove_cvref_t<T> from_json(std::string_view text) {
    const detail::ScratchJson document(text);
    return detail::read_json<T>(document.root());
}

/// Whether `Json::parse` would accept the text. That allows a leading byte order mark, which may not be pasted into
/// other JSON.
MILLRACE_API bool is_json(std::string_view text);

MILLRACE_API bool is_utf8(std::string_view text) noexcept;

/// Owns any JSON value. Copies are deep. Objects keep their members in order of arrival.
/// Asking for what the value does not hold throws an `undecodable` Error.
class MILLRACE_API Json {
public:
    struct Member;

    // NOLINTBEGIN(*-explicit-constructor): these make literals read as JSON.
    Json() noexcept = default;
    Json(std::nullptr_t) noexcept {}
    Json(std::string text);
    Json(std::string_view text) : Json(std::string(text)) {}

    /// A null pointer gives null.
    Json(const char* text);

    template <JsonMappable T>
    Json(const T& value) {
        if constexpr (std::is_same_v<T, bool> || std::is_same_v<T, double>) {
            set(value);
        } else if constexpr (detail::JsonInteger<T>) {
            set(detail::Widened<T>{value});
        } else {
            *this = parse(millrace::to_json(value));
        }
    }
    // NOLINTEND(*-explicit-constructor)

    Json(const Json& other);
    Json(Json&& other) noexcept;
    Json& operator=(Json other) noexcept;
    ~Json();

    static Json parse(std::string_view text);

    /// `Json::object({{"id", 7}, {"tags", Json::array({"new", "paid"})}})`.
    static Json object(std::initializer_list<Member> members);
    static Json object();
    static Json array(std::initializer_list<Json> elements);
    static Json array();

    /// The same as `to_json(*this)`.
    std::string dump() const;

    /// Converts by the rules of `from_json`.
    template <JsonMappable T>
    std::remove_cvref_t<T> as() const {
        return millrace::from_json<T>(dump());
    }

    bool is_null() const noexcept { return kind_ == Kind::null; }
    bool is_bool() const noexcept { return kind_ == Kind::boolean; }
    bool is_integer() const noexcept { return kind_ == Kind::int64 || kind_ == Kind::uint64; }
    bool is_number() const noexcept { return is_integer() || kind_ == Kind::floating; }
    bool is_string() const noexcept { return kind_ == Kind::string; }
    bool is_array() const noexcept { return kind_ == Kind::array; }
    bool is_object() const noexcept { return kind_ == Kind::object; }

    /// The number of elements or members; 0 for any other value.
    std::size_t size() const noexcept;

    /// False for anything but an object.
    bool contains(std::string_view name) const noexcept { return find(name) != nullptr; }

    /// Null if there is no such member.
    const Json* find(std::string_view name) const noexcept;

    const Json& at(std::string_view name) const;
    const Json& at(std::size_t index) const;
    Json& at(std::string_view name);
    Json& at(std::size_t index);

    /// Adds the member, as null, if it is missing; null itself first becomes an object.
    /// References to members stay valid as others are added or erased.
    Json& operator[](std::string_view name);
    const Json& operator[](std::string_view name) const { return at(name); }
    Json& operator[](std::size_t index) { return at(index); }
    const Json& operator[](std::size_t index) const { return at(index); }

    /// Returns whether there was such a member.
    bool erase(std::string_view name);

    /// Null first becomes an array. Invalidates references to the elements.
    void push_back(Json element);

    /// The elements of an array.
    const Json* begin() const;
    const Json* end() const;
    Json* begin();
    Json* end();

    /// The members of an object: `for (const auto& [name, value] : json.members())`.
    const std::list<Member>& members() const;

    /// Numbers compare by exact value, so 1 equals 1.0. The order of members does not matter.
    friend bool operator==(const Json& left, const Json& right) noexcept { return left.equals(right); }

    /// Prints `dump()`, or why there is none.
    friend std::ostream& operator<<(std::ostream& stream, const Json& value) { return value.print(stream); }

    /// Without this, GoogleTest would print a Json as a container.
    // NOLINTNEXTLINE(readability-identifier-naming)
    friend void PrintTo(const std::same_as<Json> auto& value, std::ostream* stream) { value.print(*stream); }

private:
    friend struct detail::JsonMapping<Json>;
    class Object;

    /// `uint64` is only for what `int64` cannot hold, so that an integer has one form.
    enum class Kind : std::uint8_t { null, boolean, int64, uint64, floating, string, array, object };

    /// `kind_` says which is in use. The pointers own.
    union Value {
        bool boolean;
        std::int64_t int64;
        std::uint64_t uint64;
        double floating;
        std::string* string;
        std::vector<Json>* array;
        Object* object;
    };

    // Only for a value that is still null.
    void set(bool value) noexcept;
    void set(std::int64_t value) noexcept;
    void set(std::uint64_t value) noexcept;
    void set(double value) noexcept;

    std::vector<Json>& checked_array() const;
    Object& checked_object() const;
    bool equals(const Json& other) const noexcept;
    std::ostream& print(std::ostream& stream) const;

    Kind kind_ = Kind::null;
    Value value_{};
};

struct Json::Member {
    std::string name;
    Json value;
};

}  // namespace millrace
