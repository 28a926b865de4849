#include <millrace/detail/json_reader.hpp>
#include <millrace/detail/json_writer.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/json/storage.hpp"
#include "core/text.hpp"

namespace millrace::detail {
namespace {

namespace dom = simdjson::dom;
using Type = dom::element_type;

template <class T>
T expect(JsonView view, std::string_view problem, const JsonPath& path) {
    T value{};
    if (element_of(view).get(value) != simdjson::SUCCESS) path.fail(problem);
    return value;
}

/// Whether a JSON number, taken exactly as written, has no fraction.
bool is_whole(std::string_view number) {
    const auto digits = number.substr(0, number.find_first_of("eE"));
    const auto last = digits.find_last_of("123456789");
    if (last == std::string_view::npos) return true;

    auto power = number.substr(std::min(digits.size() + 1, number.size()));
    if (power.starts_with('+')) power.remove_prefix(1);
    const auto exponent = power.empty() ? std::optional<std::int64_t>(0) : parse_number<std::int64_t>(power);

    const auto point = std::min(digits.find('.'), digits.size());
    const auto places = static_cast<std::int64_t>(last) - static_cast<std::int64_t>(point) + (last < point ? 1 : 0);
    return exponent && *exponent >= places;
}

/// Reads an integer that is written like 3.0 or 1e3.
std::int64_t read_whole_double(JsonView view, const JsonPath& path) {
    const auto number = expect<double>(view, "expected integer", path);
    if (!is_whole(JsonStorage::spelling(view))) path.fail("expected integer");
    // From here on, several integers share one double, and the sender may have meant any of them.
    if (std::abs(number) >= 0x1p53) path.fail("expected integer, in plain digits at this size");
    return static_cast<std::int64_t>(number);
}

template <class Integer>
Integer read_in_range(JsonView view, Integer min, Integer max, const JsonPath& path) {
    const auto checked = [&](auto number) {
        if (std::cmp_less(number, min) || std::cmp_greater(number, max)) {
            path.fail(fmt::format("expected integer from {} to {}", min, max));
        }
        return static_cast<Integer>(number);
    };
    const auto element = element_of(view);
    switch (element.type()) {
        case Type::INT64: return checked(element.get_int64().value_unsafe());
        case Type::UINT64: return checked(element.get_uint64().value_unsafe());
        default: return checked(read_whole_double(view, path));
    }
}

/// Reads a number that is written as an integer, and so must not be rounded.
template <class Floating>
Floating read_exactly(JsonView view, std::string_view type, const JsonPath& path) {
    const auto element = element_of(view);
    const bool negative = element.is_int64() && element.get_int64().value_unsafe() < 0;
    const auto magnitude = negative ? 0 - static_cast<std::uint64_t>(element.get_int64().value_unsafe())
                                    : expect<std::uint64_t>(view, "expected number", path);
    const int bits =
        std::numeric_limits<std::uint64_t>::digits - std::countl_zero(magnitude) - std::countr_zero(magnitude);
    if (bits > std::numeric_limits<Floating>::digits) {
        path.fail(fmt::format("expected a number that a {} holds exactly", type));
    }
    return negative ? -static_cast<Floating>(magnitude) : static_cast<Floating>(magnitude);
}

template <class Floating>
Floating read_spelling(JsonView view, std::string_view type, const JsonPath& path) {
    const auto number = parse_number<Floating>(JsonStorage::spelling(view));
    if (!number) path.fail(fmt::format("expected a number in the range of a {}", type));
    return *number;
}

bool is_decimal(JsonView view) { return element_of(view).type() == Type::DOUBLE; }

void copy(JsonWriter& writer, dom::element element) {
    const auto path = JsonPath::writing();  // Nothing can fail: the parser has checked it all.
    switch (element.type()) {
        case Type::BOOL: writer.boolean(bool(element)); break;
        case Type::INT64: writer.integer(std::int64_t(element)); break;
        case Type::UINT64: writer.integer(std::uint64_t(element)); break;
        case Type::DOUBLE: writer.raw(JsonStorage::spelling(view_of(element))); break;
        case Type::STRING: writer.string(std::string_view(element), path); break;
        case Type::ARRAY:
            writer.open("[");
            for (const auto child : dom::array(element)) {
                writer.next();
                copy(writer, child);
            }
            writer.close("]");
            break;
        case Type::OBJECT:
            writer.open("{");
            for (const auto member : dom::object(element)) {
                writer.entry(member.key, path);
                copy(writer, member.value);
            }
            writer.close("}");
            break;
        default: writer.null(); break;
    }
}

}  // namespace

bool JsonView::is_null() const noexcept { return element_of(*this).is_null(); }
bool JsonView::is_bool() const noexcept { return element_of(*this).is_bool(); }
bool JsonView::is_number() const noexcept { return element_of(*this).is_number(); }
bool JsonView::is_int64() const noexcept { return element_of(*this).type() == Type::INT64; }
bool JsonView::is_uint64() const noexcept { return element_of(*this).type() == Type::UINT64; }
bool JsonView::is_string() const noexcept { return element_of(*this).is_string(); }
bool JsonView::is_array() const noexcept { return element_of(*this).is_array(); }
bool JsonView::is_object() const noexcept { return element_of(*this).is_object(); }

std::optional<JsonView> JsonView::find(std::string_view member) const {
    JsonView found;
    if (is_object()) find_members(*this, {&member, 1}, &found, JsonPath::reading());
    return found ? std::optional(found) : std::nullopt;
}

std::string_view JsonView::as_string() const { return read_string(*this, JsonPath::reading()); }

std::string JsonView::dump() const {
    std::string out;
    JsonWriter writer(out);
    copy(writer, element_of(*this));
    writer.finish();
    return out;
}

bool read_bool(JsonView view, const JsonPath& path) { return expect<bool>(view, "expected boolean", path); }

std::int64_t read_signed(JsonView view, std::int64_t min, std::int64_t max, const JsonPath& path) {
    return read_in_range(view, min, max, path);
}

std::uint64_t read_unsigned(JsonView view, std::uint64_t max, const JsonPath& path) {
    return read_in_range<std::uint64_t>(view, 0, max, path);
}

void read_floating(JsonView view, float& number, const JsonPath& path) {
    if (!is_decimal(view)) {
        number = read_exactly<float>(view, "float", path);
        return;
    }
    // Rounding twice, first to a double, goes wrong only where that double lies halfway between two floats.
    constexpr std::uint64_t half = std::uint64_t{1} << 28U;
    using Limits = std::numeric_limits<float>;
    const auto wide = element_of(view).get_double().value_unsafe();
    const bool halfway = std::bit_cast<std::uint64_t>(wide) % (2 * half) == half;
    const bool ordinary = wide == 0 || (std::abs(wide) >= Limits::min() && std::abs(wide) <= Limits::max());
    number = ordinary && !halfway ? static_cast<float>(wide) : read_spelling<float>(view, "float", path);
}

void read_floating(JsonView view, double& number, const JsonPath& path) {
    number =
        is_decimal(view) ? element_of(view).get_double().value_unsafe() : read_exactly<double>(view, "double", path);
}

void read_floating(JsonView view, long double& number, const JsonPath& path) {
    constexpr std::string_view type = "long double";
    number =
        is_decimal(view) ? read_spelling<long double>(view, type, path) : read_exactly<long double>(view, type, path);
}

std::string_view read_string(JsonView view, const JsonPath& path) {
    return expect<std::string_view>(view, "expected string", path);
}

std::size_t read_choice(JsonView view, std::span<const std::string_view> names, const JsonPath& path) {
    if (view.is_string()) {
        const auto match = std::ranges::find(names, view.as_string());
        if (match != names.end()) return match - names.begin();
    }
    std::string choices;
    for (const auto name : names) choices += (choices.empty() ? "" : ", ") + quote(name);
    path.fail("expected one of " + choices);
}

void find_members(JsonView view, std::span<const std::string_view> names, JsonView* found, const JsonPath& path) {
    // Members mostly come in the order of the fields, so each search starts after the last match.
    std::size_t next = 0;
    for (const auto member : expect<dom::object>(view, "expected object", path)) {
        for (std::size_t tried = 0; tried < names.size(); ++tried) {
            const auto i = next;
            next = i + 1 == names.size() ? 0 : i + 1;
            if (names[i] == member.key) {
                found[i] = view_of(member.value);
                break;
            }
        }
    }
}

std::size_t count_elements(JsonView view, const JsonPath& path) {
    // Not `size()`, which stops counting at 2^24.
    std::size_t count = 0;
    for ([[maybe_unused]] const auto element : expect<dom::array>(view, "expected array", path)) ++count;
    return count;
}

void read_elements(JsonView view, void* target, ElementReader read, const JsonPath& path) {
    std::size_t index = 0;
    for (const auto element : expect<dom::array>(view, "expected array", path)) {
        read(target, index, view_of(element), path.element(index));
        ++index;
    }
}

void read_entries(JsonView view, void* target, EntryReader read, const JsonPath& path) {
    for (const auto member : expect<dom::object>(view, "expected object", path)) {
        read(target, member.key, view_of(member.value), path.entry());
    }
}

}  // namespace millrace::detail
