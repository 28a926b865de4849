#include <millrace/json.hpp>

#include <gmock/gmock.h>

#include <cmath>
#include <map>

#include "json/expect.hpp"
#include "support/errors.hpp"

namespace {

using millrace::ErrorCode;
using millrace::Json;
using support::fails_with;

struct Note {
    int id = 0;
    Json extra;
    std::optional<Json> more;
};
MILLRACE_FIELDS(Note, id, extra, more)

TEST(Json, TakesTheKindOfItsLiteral) {
    EXPECT_TRUE(Json().is_null());
    EXPECT_TRUE(Json("hi").is_string());
    EXPECT_TRUE(Json(true).is_bool());
    EXPECT_TRUE(Json(0).is_integer());
    EXPECT_EQ(Json::array({nullptr, "a", 1U, 0.1F, 2.0, false, Json::array({1}), Json::object(), Json::array()}).dump(),
              R"([null,"a",1,0.1,2.0,false,[1],{},[]])");
    EXPECT_EQ(Json::object({{"a", "b"}}).dump(), R"({"a":"b"})");
}

TEST(Json, GrowsByAssignmentAndKeepsItsOrder) {
    Json json;
    json["z"]["b"] = 2;
    json["list"].push_back("x");
    json["list"][0] = "y";
    json["copy"] = json["z"];
    json["gone"] = 1;
    EXPECT_TRUE(json.erase("gone"));
    EXPECT_FALSE(json.erase("gone"));
    EXPECT_EQ(json.dump(), R"({"z":{"b":2},"list":["y"],"copy":{"b":2}})");
    json = json["z"];
    EXPECT_EQ(json.dump(), R"({"b":2})");
}

TEST(Json, CopiesDeeply) {
    const auto original = Json::parse(R"({"a":[{"b":"c"}]})");
    auto copy = original;
    copy["a"][0]["b"] = 1;
    EXPECT_EQ(original["a"][0]["b"], "c");
}

TEST(Json, IteratesOverElementsAndMembers) {
    const auto json = Json::parse(R"({"b":[1,2],"a":[3]})");
    std::string seen;
    for (const auto& [name, list] : json.members()) {
        seen += name;
        for (const auto& element : list) seen += element.dump();
    }
    EXPECT_EQ(seen, "b12a3");
    EXPECT_EQ(json.size(), 2U);
    EXPECT_TRUE(json.contains("a"));
    EXPECT_FALSE(json["a"].contains("a"));
}

TEST(Json, RefusesWhatItDoesNotHold) {
    const auto json = Json::parse(R"({"a":[300]})");
    EXPECT_THAT([&] { json["b"]; }, fails_with(ErrorCode::undecodable, R"(no member "b")"));
    EXPECT_THAT([&] { json["a"][1]; }, fails_with(ErrorCode::undecodable, "no element 1"));
    EXPECT_THAT([&] { json["a"]["b"]; }, fails_with(ErrorCode::undecodable, "not an object"));
    EXPECT_THAT([&] { json.begin(); }, fails_with(ErrorCode::undecodable, "not an array"));
    EXPECT_THAT([&] { json["a"][0].as<std::uint8_t>(); }, fails_with(ErrorCode::undecodable, "from 0 to 255"));
}

TEST(Json, ComparesByExactValue) {
    EXPECT_EQ(Json::parse(R"({"a":1,"b":[2]})"), Json::parse(R"({"b":[2.0],"a":1})"));
    EXPECT_EQ(Json(1U), Json(1));
    EXPECT_EQ(Json(0x1p63), Json::parse("9223372036854775808"));
    EXPECT_NE(Json(0x1p63), Json::parse("9223372036854775807"));
    EXPECT_NE(Json(9007199254740993), Json(9007199254740992.0));
    EXPECT_NE(Json(1), Json(true));
    EXPECT_NE(Json::parse(R"({"a":1})"), Json::parse(R"({"b":1})"));
}

TEST(Json, ConvertsToAndFromMappedTypes) {
    const Json json = Note{1, Json::array({2}), "three"};
    EXPECT_EQ(json.dump(), R"({"id":1,"extra":[2],"more":"three"})");
    EXPECT_EQ(json.as<Note>().extra[0].as<int>(), 2);
    EXPECT_EQ(support::recoded<Note>(R"({"id":1,"extra":null})"), R"({"id":1,"extra":null})");
}

TEST(Json, PrintsInTestFailures) {
    EXPECT_EQ(testing::PrintToString(Json::object({{"a", 1}})), R"({"a":1})");
    EXPECT_EQ(testing::PrintToString(Json(std::nan(""))), "<$: JSON cannot hold NaN or infinity>");
}

TEST(Json, HoldsAHundredThousandMembers) {
    std::string text = "{";
    for (int i = 0; i < 100'000; ++i) text += '"' + std::to_string(i) + "\":1.0,";
    text.back() = '}';
    const auto json = Json::parse(text);
    EXPECT_TRUE(json.dump() == text);
    EXPECT_TRUE(json == Json(json));
    EXPECT_EQ((json.as<std::map<int, int>>().size()), 100'000U);
}

}  // namespace
