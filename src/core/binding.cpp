#include "core/binding.hpp"

#include <algorithm>

#include "core/text.hpp"

namespace millrace {
namespace {

// Only the latest # is ever revisited, which keeps a pattern with many of them from taking exponential time.
bool matches(const std::vector<std::string_view>& pattern, const std::vector<std::string_view>& words) {
    std::size_t part = 0;
    std::size_t word = 0;
    std::size_t part_after_hash = 0;
    std::size_t word_after_hash = 0;
    while (word < words.size()) {
        if (part < pattern.size() && pattern[part] == "#") {
            part_after_hash = ++part;
            word_after_hash = word;
        } else if (part < pattern.size() && (pattern[part] == "*" || pattern[part] == words[word])) {
            ++part;
            ++word;
        } else if (part_after_hash > 0) {
            part = part_after_hash;
            word = ++word_after_hash;
        } else {
            return false;
        }
    }
    while (part < pattern.size() && pattern[part] == "#") ++part;
    return part == pattern.size();
}

}  // namespace

bool binds(std::span<const std::string> bindings, std::string_view routing_key) {
    if (bindings.empty()) return true;
    const auto words = split(routing_key, '.');
    return std::ranges::any_of(bindings, [&](const auto& binding) { return matches(split(binding, '.'), words); });
}

}  // namespace millrace
