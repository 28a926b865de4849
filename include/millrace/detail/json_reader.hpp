#pragma once

#include <millrace/detail/json_path.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace millrace::detail {

class JsonStorage;

/// One value of a parsed document. Valid until that document parses again, is cleared or is destroyed; moving the
/// document keeps it valid. A default-constructed view refers to nothing, and may only be tested or assigned to.
class MILLRACE_API JsonView {
public:
    explicit operator bool() const noexcept { return document_ != nullptr; }

    bool is_null() const noexcept;
    bool is_bool() const noexcept;
    bool is_number() const noexcept;
    bool is_int64() const noexcept;   ///< Written as an integer, and less than 2^63.
    bool is_uint64() const noexcept;  ///< Written as an integer, and 2^63 or more.
    bool is_string() const noexcept;
    bool is_array() const noexcept;
    bool is_object() const noexcept;

    /// The last member of that name. Empty if there is none, or if this is not an object.
    std::optional<JsonView> find(std::string_view member) const;

    /// Throws unless this is a string. The text lasts as long as this view.
    std::string_view as_string() const;

    /// Minified JSON, with every number as exact as it was written.
    std::string dump() const;

private:
    // The parser's own handle, kept opaque so that its header stays out of users' builds.
    const void* document_ = nullptr;
    [[maybe_unused]] std::size_t position_ = 0;
};

/// Parsed JSON, independent of its text and of other documents. Several threads may read it at once.
class MILLRACE_API JsonDocument {
public:
    JsonDocument() noexcept;
    JsonDocument(JsonDocument&&) noexcept;
    JsonDocument& operator=(JsonDocument&&) noexcept;
    ~JsonDocument();

    /// Replaces the content, reusing the memory. Throws an `undecodable` Error, and then holds nothing.
    /// It allows one level more than `json_max_depth`, so that any value fits inside an event's envelope.
    void parse(std::string_view text);

    /// Drops the content, and the memory too if the text was large. Call it before a document lies idle.
    void clear() noexcept;

    /// Refers to nothing unless the last `parse` succeeded.
    JsonView root() const noexcept { return storage_ ? root_ : JsonView{}; }

private:
    std::unique_ptr<JsonStorage> storage_;
    JsonView root_;
};

/// A document for the length of one call, in memory borrowed from this thread. Several may exist at once.
class MILLRACE_API ScratchJson {
public:
    explicit ScratchJson(std::string_view text);
    ScratchJson(const ScratchJson&) = delete;
    ScratchJson& operator=(const ScratchJson&) = delete;
    ~ScratchJson();

    JsonView root() const noexcept { return root_; }

private:
    std::unique_ptr<JsonStorage> storage_;
    JsonView root_;
};

// Each of these fails at `path` unless the value has the right type and fits.
MILLRACE_API bool read_bool(JsonView view, const JsonPath& path);
MILLRACE_API std::int64_t read_signed(JsonView view, std::int64_t min, std::int64_t max, const JsonPath& path);
MILLRACE_API std::uint64_t read_unsigned(JsonView view, std::uint64_t max, const JsonPath& path);
MILLRACE_API void read_floating(JsonView view, float& number, const JsonPath& path);
MILLRACE_API void read_floating(JsonView view, double& number, const JsonPath& path);
MILLRACE_API void read_floating(JsonView view, long double& number, const JsonPath& path);
MILLRACE_API std::string_view read_string(JsonView view, const JsonPath& path);

/// The position in `names` of the string that the view holds.
MILLRACE_API std::size_t read_choice(JsonView view, std::span<const std::string_view> names, const JsonPath& path);

/// Sets `found[i]` to the object's last member called `names[i]`, and leaves it alone if there is none.
MILLRACE_API void find_members(JsonView view, std::span<const std::string_view> names, JsonView* found,
                               const JsonPath& path);

/// How many elements the array has.
MILLRACE_API std::size_t count_elements(JsonView view, const JsonPath& path);

using ElementReader = void (*)(void* target, std::size_t index, JsonView element, const JsonPath& path);
MILLRACE_API void read_elements(JsonView view, void* target, ElementReader read, const JsonPath& path);

using EntryReader = void (*)(void* target, std::string_view name, JsonView value, const JsonPath& path);
MILLRACE_API void read_entries(JsonView view, void* target, EntryReader read, const JsonPath& path);

}  // namespace millrace::detail
