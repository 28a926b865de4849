#include <millrace/json.hpp>

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <bit>
#include <cmath>

namespace {

using millrace::from_json;
using millrace::Json;
using millrace::to_json;

struct Sample {
    std::int64_t id = 0;
    std::uint64_t count = 0;
    std::optional<std::string> text;
    std::vector<Sample> children;

    bool operator==(const Sample&) const = default;
};
MILLRACE_FIELDS(Sample, id, count, text, children)

/// Uses all the bits, where RapidCheck would start with small values.
template <class Integer>
Integer any() {
    return *rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<Integer>());
}

std::size_t below(std::size_t limit) { return any<std::uint64_t>() % limit; }

std::string any_text() {
    constexpr std::array<std::string_view, 6> pieces{"\"", "\\", "é", "€", "😀", "a stretch of plain text"};
    std::string text;
    for (auto left = below(12); left > 0; --left) {
        text += below(2) == 0 ? std::string(1, static_cast<char>(below(128))) : pieces.at(below(pieces.size()));
    }
    return text;
}

Sample any_sample(std::size_t depth) {
    Sample sample{any<std::int64_t>(), any<std::uint64_t>(), {}, {}};
    if (below(4) > 0) sample.text = any_text();
    for (auto left = below(depth + 1); left > 0; --left) sample.children.push_back(any_sample(depth - 1));
    return sample;
}

template <class Floating, class Bits>
void check_bits_survive() {
    const auto bits = any<Bits>();
    const auto number = std::bit_cast<Floating>(bits);
    RC_PRE(std::isfinite(number));
    RC_ASSERT(std::bit_cast<Bits>(from_json<Floating>(to_json(number))) == bits);
    RC_ASSERT(std::bit_cast<Bits>(Json(number).as<Floating>()) == bits);
}

/// Tries the same cases on every run.
void expect_always(int cases, void (*property)()) {
    rc::detail::TestParams params;
    params.seed = 1;
    params.maxSuccess = cases;
    const auto result = rc::detail::checkTestable(property, rc::detail::TestMetadata{}, params);
    std::ostringstream report;
    rc::detail::printResultMessage(result, report);
    EXPECT_TRUE(result.is<rc::detail::SuccessResult>()) << report.str();
}

TEST(JsonRoundTrip, KeepsEveryBitOfADouble) { expect_always(2000, check_bits_survive<double, std::uint64_t>); }
TEST(JsonRoundTrip, KeepsEveryBitOfAFloat) { expect_always(2000, check_bits_survive<float, std::uint32_t>); }

TEST(JsonRoundTrip, KeepsAStructTypedOrUntyped) {
    expect_always(100, [] {
        const auto sample = any_sample(3);
        const auto text = to_json(sample);
        RC_ASSERT(from_json<Sample>(text) == sample);
        RC_ASSERT(Json::parse(text).dump() == text);
    });
}

}  // namespace
