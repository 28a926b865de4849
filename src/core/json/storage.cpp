#include "core/json/storage.hpp"

#include <millrace/json.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <new>
#include <utility>

namespace millrace::detail {
namespace {

namespace dom = simdjson::dom;

/// What a view consists of: its document, and its position there.
simdjson::internal::tape_ref place_of(JsonView view) { return std::bit_cast<simdjson::internal::tape_ref>(view); }

/// Removes the next number, and all before it, from valid JSON.
std::string_view take_number(std::string_view& rest) {
    std::size_t start = 0;
    for (; rest[start] != '-' && (rest[start] < '0' || rest[start] > '9'); ++start) {
        if (rest[start] != '"') continue;
        for (++start; rest[start] != '"'; ++start) {
            if (rest[start] == '\\') ++start;
        }
    }
    rest.remove_prefix(start);
    const auto number = rest.substr(0, rest.find_first_not_of("0123456789+-.eE"));
    rest.remove_prefix(number.size());
    return number;
}

std::string explain(simdjson::error_code error) {
    switch (error) {
        case simdjson::DEPTH_ERROR: return fmt::format("nested more than {} levels deep", json_max_depth);
        case simdjson::CAPACITY: return "the text is 4 GiB or longer";
        case simdjson::EMPTY: return "invalid JSON: the text is empty";
        case simdjson::UTF8_ERROR: return "invalid JSON: the text is not UTF-8";
        case simdjson::UNCLOSED_STRING: return "invalid JSON: a string is never closed";
        case simdjson::UNESCAPED_CHARS: return "invalid JSON: a string holds a control character";
        case simdjson::STRING_ERROR: return "invalid JSON: a string holds a bad escape";
        case simdjson::NUMBER_ERROR: return "invalid JSON: a number is malformed, or too large for 64 bits";
        default: return "invalid JSON: a token is unknown, missing or out of place";
    }
}

JsonView parse_or_throw(JsonStorage& storage, std::string_view text) {
    dom::element root;
    const auto error = storage.parse(text).get(root);
    if (error != simdjson::SUCCESS) JsonPath::reading().fail(explain(error));
    return view_of(root);
}

/// The storage that this thread lends to one call at a time.
class Spare {
public:
    static std::unique_ptr<JsonStorage> take() {
        if (!ended && instance.storage_) return std::move(instance.storage_);
        return std::make_unique<JsonStorage>(json_max_depth);
    }

    static void give_back(std::unique_ptr<JsonStorage> storage) noexcept {
        if (!ended && !storage->is_large()) instance.storage_ = std::move(storage);
    }

    ~Spare() { ended = true; }

private:
    static thread_local Spare instance;
    static inline thread_local bool ended = false;  // Destructors that run after ours may still decode.

    std::unique_ptr<JsonStorage> storage_;
};

thread_local Spare Spare::instance;

}  // namespace

JsonStorage::JsonStorage(std::size_t max_depth) {
    // simdjson counts the document itself as a level.
    if (parser_.allocate(dom::MINIMAL_DOCUMENT_CAPACITY, max_depth + 1) != simdjson::SUCCESS) throw std::bad_alloc();
}

simdjson::simdjson_result<dom::element> JsonStorage::parse(std::string_view text) {
    constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
    if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
    if (text.size() > simdjson::SIMDJSON_MAXSIZE_BYTES) return simdjson::CAPACITY;

    padded_.resize(std::max(padded_.size(), text.size() + simdjson::SIMDJSON_PADDING));
    std::char_traits<char>::move(padded_.data(), text.data(), text.size());
    text_ = {padded_.data(), text.size()};
    spellings_.clear();

    auto result = parser_.parse_into_document(*this, padded_.data(), text.size(), /*realloc_if_needed=*/false);
    if (result.error() == simdjson::MEMALLOC) throw std::bad_alloc();
    return result;
}

std::string_view JsonStorage::spelling(JsonView number) {
    const auto place = place_of(number);
    const auto& self = *static_cast<const JsonStorage*>(place.doc);
    const std::scoped_lock lock(self.mutex_);
    if (self.spellings_.empty()) {
        auto rest = self.text_;
        try {
            self.collect_spellings(self.root(), rest);
        } catch (...) {
            self.spellings_.clear();
            throw;
        }
    }
    return std::ranges::lower_bound(self.spellings_, place.json_index, {}, &Spelling::position)->text;
}

void JsonStorage::collect_spellings(dom::element element, std::string_view& rest) const {
    if (element.is_array()) {
        for (const auto child : dom::array(element)) collect_spellings(child, rest);
    } else if (element.is_object()) {
        for (const auto member : dom::object(element)) collect_spellings(member.value, rest);
    } else if (element.is_number()) {
        const auto text = take_number(rest);
        if (element.type() == dom::element_type::DOUBLE) {
            spellings_.push_back({place_of(view_of(element)).json_index, text});
        }
    }
}

JsonDocument::JsonDocument() noexcept = default;
JsonDocument::JsonDocument(JsonDocument&&) noexcept = default;
JsonDocument& JsonDocument::operator=(JsonDocument&&) noexcept = default;
JsonDocument::~JsonDocument() = default;

void JsonDocument::parse(std::string_view text) {
    root_ = {};
    // Outlives the parse, because the text may be one of its strings.
    const auto outgrown = storage_ && storage_->is_large() ? std::move(storage_) : nullptr;
    if (!storage_) storage_ = std::make_unique<JsonStorage>(json_max_depth + 1);
    try {
        root_ = parse_or_throw(*storage_, text);
    } catch (...) {
        clear();
        throw;
    }
}

void JsonDocument::clear() noexcept {
    root_ = {};
    if (storage_ && storage_->is_large()) storage_.reset();
}

ScratchJson::ScratchJson(std::string_view text) : storage_(Spare::take()), root_(parse_or_throw(*storage_, text)) {}

ScratchJson::~ScratchJson() { Spare::give_back(std::move(storage_)); }

}  // namespace millrace::detail

namespace millrace {

bool is_json(std::string_view text) {
    auto storage = detail::Spare::take();
    const auto error = storage->parse(text).error();
    detail::Spare::give_back(std::move(storage));
    return error == simdjson::SUCCESS;
}

bool is_utf8(std::string_view text) noexcept { return text.empty() || simdjson::validate_utf8(text); }

}  // namespace millrace
