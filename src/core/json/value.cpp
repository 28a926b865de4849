#include <millrace/json.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <ostream>
#include <utility>

#include "core/text.hpp"

namespace millrace {
namespace {

[[noreturn]] void fail(const std::string& problem) { throw Error{ErrorCode::undecodable, problem}; }

/// Exact, where `==` would round the integer first.
template <class Integer>
bool same_number(Integer integer, double floating) {
    const auto past_max = std::ldexp(1.0, std::numeric_limits<Integer>::digits);
    return static_cast<double>(integer) == floating && floating < past_max && static_cast<Integer>(floating) == integer;
}

}  // namespace

/// Members in order of arrival. The index is a tree, which no choice of names can make slow.
class Json::Object {
public:
    Object() = default;
    Object(const Object& other) {
        for (const auto& member : other.members_) (*this)[member.name] = member.value;
    }
    Object& operator=(const Object&) = delete;

    const std::list<Member>& members() const { return members_; }

    Json* find(std::string_view name) const {
        const auto found = index_.find(name);
        return found == index_.end() ? nullptr : &found->second->value;
    }

    Json& operator[](std::string_view name) {
        const auto place = index_.lower_bound(name);
        if (place != index_.end() && place->first == name) return place->second->value;
        // Joined last, so that a failed allocation cannot leave a member out of the index.
        std::list<Member> added;
        added.push_back({std::string(name), {}});
        index_.emplace_hint(place, added.front().name, added.begin());
        members_.splice(members_.end(), added);
        return members_.back().value;
    }

    bool erase(std::string_view name) {
        const auto entry = index_.extract(name);
        if (entry) members_.erase(entry.mapped());
        return !entry.empty();
    }

private:
    std::list<Member> members_;
    std::map<std::string_view, std::list<Member>::iterator> index_;  // The keys view the members' names.
};

Json::Json(std::string text) : kind_(Kind::string), value_{.string = new std::string(std::move(text))} {}

Json::Json(const char* text) {
    if (text != nullptr) *this = std::string(text);
}

Json::Json(const Json& other) : kind_(other.kind_), value_(other.value_) {
    if (is_string()) value_.string = new std::string(*other.value_.string);
    if (is_array()) value_.array = new std::vector<Json>(*other.value_.array);
    if (is_object()) value_.object = new Object(*other.value_.object);
}

Json::Json(Json&& other) noexcept : kind_(std::exchange(other.kind_, Kind::null)), value_(other.value_) {}

Json& Json::operator=(Json other) noexcept {
    std::swap(kind_, other.kind_);
    std::swap(value_, other.value_);
    return *this;
}

Json::~Json() {
    switch (kind_) {
        case Kind::string: delete value_.string; break;
        case Kind::array: delete value_.array; break;
        case Kind::object: delete value_.object; break;
        default: break;
    }
}

void Json::set(bool value) noexcept {
    kind_ = Kind::boolean;
    value_.boolean = value;
}

void Json::set(std::int64_t value) noexcept {
    kind_ = Kind::int64;
    value_.int64 = value;
}

void Json::set(std::uint64_t value) noexcept {
    if (std::in_range<std::int64_t>(value)) {
        set(static_cast<std::int64_t>(value));
    } else {
        kind_ = Kind::uint64;
        value_.uint64 = value;
    }
}

void Json::set(double value) noexcept {
    kind_ = Kind::floating;
    value_.floating = value;
}

Json Json::parse(std::string_view text) { return from_json<Json>(text); }
std::string Json::dump() const { return to_json(*this); }

Json Json::object() { return object({}); }
Json Json::array() { return array({}); }

Json Json::object(std::initializer_list<Member> members) {
    Json json;
    json.value_.object = new Object;
    json.kind_ = Kind::object;
    for (const auto& member : members) (*json.value_.object)[member.name] = member.value;
    return json;
}

Json Json::array(std::initializer_list<Json> elements) {
    Json json;
    json.value_.array = new std::vector<Json>(elements);
    json.kind_ = Kind::array;
    return json;
}

std::vector<Json>& Json::checked_array() const {
    if (!is_array()) fail("the JSON value is not an array");
    return *value_.array;
}

Json::Object& Json::checked_object() const {
    if (!is_object()) fail("the JSON value is not an object");
    return *value_.object;
}

std::size_t Json::size() const noexcept {
    if (is_array()) return value_.array->size();
    return is_object() ? value_.object->members().size() : 0;
}

const Json* Json::find(std::string_view name) const noexcept {
    return is_object() ? value_.object->find(name) : nullptr;
}

const Json& Json::at(std::string_view name) const {
    const auto* member = checked_object().find(name);
    if (member == nullptr) fail("the JSON object has no member " + quote(name));
    return *member;
}

const Json& Json::at(std::size_t index) const {
    const auto& elements = checked_array();
    if (index >= elements.size()) fail(fmt::format("the JSON array has no element {}; its size is {}", index, size()));
    return elements[index];
}

// NOLINTBEGIN(*-const-cast): this object is not const.
Json& Json::at(std::string_view name) { return const_cast<Json&>(std::as_const(*this).at(name)); }
Json& Json::at(std::size_t index) { return const_cast<Json&>(std::as_const(*this).at(index)); }
// NOLINTEND(*-const-cast)

Json& Json::operator[](std::string_view name) {
    if (is_null()) *this = object();
    return checked_object()[name];
}

bool Json::erase(std::string_view name) { return checked_object().erase(name); }

void Json::push_back(Json element) {
    if (is_null()) *this = array();
    checked_array().push_back(std::move(element));
}

const Json* Json::begin() const { return checked_array().data(); }
const Json* Json::end() const { return begin() + size(); }
Json* Json::begin() { return checked_array().data(); }
Json* Json::end() { return begin() + size(); }

const std::list<Json::Member>& Json::members() const { return checked_object().members(); }

bool Json::equals(const Json& other) const noexcept {
    if (kind_ == Kind::floating && other.is_integer()) return other.equals(*this);
    if (is_integer() && other.kind_ == Kind::floating) {
        return kind_ == Kind::int64 ? same_number(value_.int64, other.value_.floating)
                                    : same_number(value_.uint64, other.value_.floating);
    }
    if (kind_ != other.kind_) return false;
    switch (kind_) {
        case Kind::null: break;
        case Kind::boolean: return value_.boolean == other.value_.boolean;
        case Kind::int64: return value_.int64 == other.value_.int64;
        case Kind::uint64: return value_.uint64 == other.value_.uint64;
        case Kind::floating: return value_.floating == other.value_.floating;
        case Kind::string: return *value_.string == *other.value_.string;
        case Kind::array: return *value_.array == *other.value_.array;
        case Kind::object:
            return size() == other.size() && std::ranges::all_of(value_.object->members(), [&](const Member& member) {
                       const auto* match = other.find(member.name);
                       return match != nullptr && *match == member.value;
                   });
    }
    return true;
}

std::ostream& Json::print(std::ostream& stream) const {
    try {
        return stream << dump();
    } catch (const Error& error) {
        return stream << '<' << error.what() << '>';
    }
}

void detail::JsonMapping<Json>::write(JsonWriter& writer, const Json& value, const JsonPath& path) {
    const auto& held = value.value_;
    switch (value.kind_) {
        case Json::Kind::null: writer.null(); break;
        case Json::Kind::boolean: writer.boolean(held.boolean); break;
        case Json::Kind::int64: writer.integer(held.int64); break;
        case Json::Kind::uint64: writer.integer(held.uint64); break;
        case Json::Kind::floating: writer.floating(held.floating, path); break;
        case Json::Kind::string: writer.string(*held.string, path); break;
        case Json::Kind::array: JsonMapping<std::vector<Json>>::write(writer, *held.array, path); break;
        case Json::Kind::object:
            writer.open("{");
            for (const auto& member : value.members()) {
                writer.entry(member.name, path);
                write(writer, member.value, path.entry());
            }
            writer.close("}");
            break;
    }
}

void detail::JsonMapping<Json>::read(JsonView view, Json& value, const JsonPath& path) {
    if (view.is_string()) {
        value = view.as_string();
    } else if (view.is_int64()) {
        value = read_value<std::int64_t>(view, path);
    } else if (view.is_uint64()) {
        value = read_value<std::uint64_t>(view, path);
    } else if (view.is_number()) {
        value = read_value<double>(view, path);
    } else if (view.is_bool()) {
        value = read_bool(view, path);
    } else if (view.is_array()) {
        value = Json::array();
        JsonMapping<std::vector<Json>>::read(view, *value.value_.array, path);
    } else if (view.is_object()) {
        value = Json::object();
        const EntryReader read_member = [](void* object, std::string_view name, JsonView member, const JsonPath& at) {
            read(member, (*static_cast<Json*>(object))[name], at);
        };
        read_entries(view, &value, read_member, path);
    } else {
        value = nullptr;
    }
}

}  // namespace millrace
