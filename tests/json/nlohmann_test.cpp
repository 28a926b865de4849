#include <millrace/nlohmann.hpp>

#include <gmock/gmock.h>

#include <cmath>

#include "json/expect.hpp"

namespace {

// Both libraries' to_json and from_json are in sight of the types below.
using millrace::from_json;
using millrace::to_json;
using support::decode_error;
using support::encode_error;
using support::recoded;

struct Point {
    int x = 0;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Point, x)
MILLRACE_NLOHMANN(Point)
bool validate(const Point& point) { return point.x >= 0; }

enum class Side : std::uint8_t { left, right };
void to_json(nlohmann::json& json, Side side) { json = side == Side::left ? "L" : "R"; }
void from_json(const nlohmann::json& json, Side& side) { side = json == "L" ? Side::left : Side::right; }
MILLRACE_NLOHMANN(Side)

struct Shape {
    std::vector<Point> points;
    Side side = Side::left;
    nlohmann::json style;
};
MILLRACE_FIELDS(Shape, points, side, style)

/// Its argument puts our namespace among those that nlohmann searches.
template <class>
struct Tagged {
    int n = 0;
    NLOHMANN_DEFINE_TYPE_INTRUSIVE(Tagged, n)
};

TEST(Nlohmann, MapsItsValuesAndTypesThatOptIn) {
    const std::string text =
        R"({"points":[{"x":1}],"side":"R","style":{"a":[null,true,-1,18446744073709551615,0.5,"é"]}})";
    EXPECT_EQ(recoded<Shape>(text), text);
    EXPECT_EQ(from_json<Shape>(text).style["a"][2], -1);
}

TEST(Nlohmann, FailsWithOurCodesAndPaths) {
    EXPECT_THAT(decode_error<Shape>(R"({"points":[{}]})"), testing::StartsWith("$.points[0]: from_json failed: "));
    EXPECT_EQ(decode_error<Point>(R"({"x":-1})"), "$: failed validation");
    EXPECT_EQ(encode_error(nlohmann::json::array({std::nan("")})), "$[0]: JSON cannot hold NaN or infinity");
    EXPECT_EQ(encode_error(nlohmann::json::binary({1})), "$: JSON cannot hold a binary or discarded value");
}

TEST(Nlohmann, IsNotConfusedByOurFunctionsOfTheSameNames) {
    const nlohmann::json json = Tagged<millrace::Json>{3};
    EXPECT_EQ(json.get<Tagged<millrace::Json>>().n, 3);
    EXPECT_EQ(to_json(json), R"({"n":3})");
}

}  // namespace
