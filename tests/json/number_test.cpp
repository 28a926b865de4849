#include <millrace/json.hpp>

#include <gmock/gmock.h>

#include <cmath>
#include <limits>

#include "json/expect.hpp"

namespace {

using millrace::from_json;
using millrace::to_json;
using support::decode_error;
using support::encode_error;
using support::recoded;
using testing::HasSubstr;

template <class T>
void expect_limits_survive() {
    using Limits = std::numeric_limits<T>;
    for (const T value : {Limits::lowest(), Limits::min(), Limits::denorm_min(), Limits::max()}) {
        EXPECT_EQ(from_json<T>(to_json(value)), value);
    }
}

TEST(JsonNumbers, CarryTheLimitsOfEachType) {
    expect_limits_survive<char>();
    expect_limits_survive<std::int16_t>();
    expect_limits_survive<std::uint32_t>();
    expect_limits_survive<long long>();
    expect_limits_survive<std::uint64_t>();
    expect_limits_survive<float>();
    expect_limits_survive<double>();
}

TEST(JsonNumbers, NeverNarrow) {
    EXPECT_EQ(decode_error<std::uint8_t>("300"), "$: expected integer from 0 to 255");
    EXPECT_EQ(decode_error<std::uint8_t>("3e2"), "$: expected integer from 0 to 255");
    EXPECT_EQ(decode_error<unsigned>("-1"), "$: expected integer from 0 to 4294967295");
    EXPECT_THAT(decode_error<std::int64_t>("9223372036854775808"), HasSubstr("expected integer from"));
    EXPECT_THAT(decode_error<std::uint64_t>("18446744073709551616"), HasSubstr("too large for 64 bits"));
    EXPECT_THAT(decode_error<std::int64_t>("-9223372036854775809"), HasSubstr("too large for 64 bits"));
    EXPECT_EQ(decode_error<float>("1e300"), "$: expected a number in the range of a float");
    EXPECT_EQ(decode_error<float>("1e-300"), "$: expected a number in the range of a float");
}

TEST(JsonNumbers, ReadAsIntegersWhenWhole) {
    for (const auto* text : {"30.0", "3e1", "3E+1", "300e-1", "0.30e2", "30.000000000000000000000000"}) {
        EXPECT_EQ(from_json<int>(text), 30) << text;
    }
    EXPECT_EQ(from_json<unsigned>("-0.0"), 0U);
    EXPECT_EQ(from_json<std::int64_t>("-9007199254740991.0"), -9007199254740991);
}

TEST(JsonNumbers, NeverLoseAFractionEvenIfADoubleWould) {
    for (const auto* text : {"1.5", "15e-1", "1.00000000000000000001", "4503599627370497.5", "1e-400", "true"}) {
        EXPECT_EQ(decode_error<std::int64_t>(text), "$: expected integer") << text;
    }
    using Counts = std::vector<int>;
    EXPECT_EQ(decode_error<Counts>("[1,2.0,3.00000000000000000001,4.0]"), "$[2]: expected integer");
    EXPECT_THAT(decode_error<std::int64_t>("9007199254740993.0"), HasSubstr("plain digits"));
}

TEST(JsonNumbers, NeverRoundAnInteger) {
    EXPECT_EQ(from_json<double>("9007199254740994"), 9007199254740994.0);
    EXPECT_EQ(from_json<double>("-9223372036854775808"), -0x1p63);
    EXPECT_EQ(from_json<float>("0"), 0.0F);
    for (const auto* text : {"9007199254740993", "-9007199254740993", "18446744073709551615"}) {
        EXPECT_EQ(decode_error<double>(text), "$: expected a number that a double holds exactly") << text;
    }
    EXPECT_EQ(decode_error<float>("16777217"), "$: expected a number that a float holds exactly");
    EXPECT_EQ(decode_error<double>(R"("1")"), "$: expected number");
}

TEST(JsonNumbers, ReadADecimalAsTheNearestValue) {
    EXPECT_EQ(from_json<float>("0.1"), 0.1F);
    EXPECT_EQ(from_json<float>("7.038531e-26"), 7.038531e-26F) << "going through a double gives its neighbour";
    EXPECT_EQ(from_json<long double>(to_json(1.0L / 3)), 1.0L / 3);
}

TEST(JsonNumbers, StayFloatingWhenWhole) {
    EXPECT_EQ(to_json(3.0), "3.0");
    EXPECT_EQ(recoded<double>("-0.0"), "-0.0");
    EXPECT_EQ(from_json<double>(to_json(123456789012345678901.0)), 123456789012345678901.0);
}

TEST(JsonNumbers, MustBeFiniteToBeWritten) {
    EXPECT_EQ(encode_error(std::vector{1.0, std::nan("")}), "$[1]: JSON cannot hold NaN or infinity");
    EXPECT_EQ(encode_error(-std::numeric_limits<float>::infinity()), "$: JSON cannot hold NaN or infinity");
}

}  // namespace
