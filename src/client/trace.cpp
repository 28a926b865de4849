#include "client/trace.hpp"

#include <algorithm>
#include <span>

#include "core/text.hpp"

namespace millrace::detail {
namespace {

constexpr std::string_view parent_header = "traceparent", state_header = "tracestate";

/// The standard's own bound on what must be passed on.
constexpr std::size_t longest_trace_header = 512;

std::string_view find_in_any_case(std::span<const driver::Header> headers, std::string_view name) {
    const auto found = std::ranges::find_if(headers, [&](const driver::Header& each) {
        return each.name.size() == name.size() && lower(each.name) == name;
    });
    return found == headers.end() ? std::string_view{} : found->value;
}

/// A sender's text must not make a handler's own publish fail.
bool can_travel(std::string_view value) {
    return !value.empty() && value.size() <= longest_trace_header &&
           std::ranges::all_of(value, [](char c) { return c >= ' ' && c <= '~'; });
}

}  // namespace

bool Trace::is_its_header(std::string_view name) { return lower(name) == parent_header || lower(name) == state_header; }

bool Trace::is_valid(std::string_view traceparent) {
    if (!can_travel(traceparent)) return false;
    const auto parts = split(traceparent, '-');
    const auto is_hex = [](std::string_view part, std::size_t digits) {
        return part.size() == digits && part.find_first_not_of("0123456789abcdef") == npos;
    };
    const auto is_id = [&](std::string_view part, std::size_t digits) {
        return is_hex(part, digits) && part.find_first_not_of('0') != npos;
    };
    // A later version may have more parts.
    return parts.size() >= 4 && is_hex(parts[0], 2) && parts[0] != "ff" && (parts[0] != "00" || parts.size() == 4) &&
           is_id(parts[1], 32) && is_id(parts[2], 16) && is_hex(parts[3], 2);
}

void Trace::add(std::vector<driver::Header>& headers) const {
    const auto parent = parent_.empty() ? find_in_any_case(cause_->headers, parent_header) : parent_;
    if (!is_valid(parent) || !find_in_any_case(headers, parent_header).empty()) return;
    headers.push_back({parent_header, parent});
    const auto state = find_in_any_case(cause_->headers, state_header);
    if (can_travel(state) && find_in_any_case(headers, state_header).empty()) headers.push_back({state_header, state});
}

}  // namespace millrace::detail
