#pragma once

#include <millrace/error.hpp>

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace millrace::detail {

/// A value may lie inside this many arrays and objects. It bounds every recursion of the reader and the writer.
inline constexpr std::uint32_t json_max_depth = 256;

/// Where a value is. Paths form a chain on the stack, which becomes text only when something fails.
/// A path must not outlive the one that it was made from.
class MILLRACE_API JsonPath {
public:
    static JsonPath reading() { return JsonPath(ErrorCode::undecodable); }
    static JsonPath writing() { return JsonPath(ErrorCode::invalid_argument); }

    JsonPath field(const std::string_view& name) const { return {*this, &name, 0}; }
    JsonPath element(std::size_t index) const { return {*this, nullptr, index}; }

    /// A member whose name is data, such as a map's key. Errors reach logs, so it shows as `*`.
    JsonPath entry() const { return field(any_name); }

    /// Throws an Error that reads "PATH: PROBLEM".
    [[noreturn]] void fail(std::string_view problem) const;

    /// The same for the exception being handled, which the user's code threw. Running out of memory passes through.
    [[noreturn]] void fail_with_current(std::string_view problem) const;

private:
    static constexpr std::string_view any_name = "*";

    explicit JsonPath(ErrorCode code) : code_(code) {}

    JsonPath(const JsonPath& parent, const std::string_view* name, std::size_t index)
        : parent_(&parent), name_(name), index_(index), depth_(parent.depth_ + 1), code_(parent.code_) {
        if (depth_ > json_max_depth) fail_too_deep();
    }

    [[noreturn]] void fail_too_deep() const;

    const JsonPath* parent_ = nullptr;
    const std::string_view* name_ = nullptr;
    std::size_t index_ = 0;
    std::uint32_t depth_ = 0;
    ErrorCode code_;
};

}  // namespace millrace::detail
