#include <millrace/detail/json_path.hpp>

#include <fmt/core.h>

#include <new>
#include <string>

#include "core/text.hpp"

namespace millrace::detail {

void JsonPath::fail(std::string_view problem) const {
    std::string steps;
    for (const auto* step = this; step->parent_ != nullptr; step = step->parent_) {
        steps.insert(0, step->name_ != nullptr ? fmt::format(".{}", *step->name_) : fmt::format("[{}]", step->index_));
    }
    throw Error{code_, fmt::format("${}: {}", steps, problem)};
}

void JsonPath::fail_with_current(std::string_view problem) const {
    try {
        throw;
    } catch (const std::bad_alloc&) {
        throw;
    } catch (...) {
        fail(fmt::format("{}: {}", problem, printable(describe(std::current_exception()))));
    }
}

void JsonPath::fail_too_deep() const {
    // Hundreds of steps would bury the reason.
    JsonPath(code_).fail(fmt::format("nested more than {} levels deep", json_max_depth));
}

}  // namespace millrace::detail
