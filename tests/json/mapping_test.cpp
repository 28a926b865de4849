#include <millrace/json.hpp>

#include <gmock/gmock.h>

#include <map>
#include <set>
#include <unordered_map>

#include "json/expect.hpp"

namespace shop {

enum class State : std::uint8_t { open, paid, sent };
MILLRACE_ENUM(State, open, paid, sent)

struct Item {
    std::string sku;
    int qty = 0;
};
MILLRACE_FIELDS(Item, sku, qty)

struct Order {
    std::int64_t id = 0;
    std::vector<Item> items;
    std::optional<std::string> note = "unset";
    State state = State::open;
};
MILLRACE_FIELDS(Order, id, items, note, state)

}  // namespace shop

namespace {

using millrace::from_json;
using millrace::to_json;
using shop::Item;
using shop::Order;
using support::decode_error;
using support::encode_error;
using support::recoded;

struct Empty {};
MILLRACE_FIELDS(Empty)

struct NeverUsed {
    int a;
};
MILLRACE_FIELDS(NeverUsed, a)

struct Tree {
    std::vector<Tree> children;
};
MILLRACE_FIELDS(Tree, children)

struct Link {
    std::shared_ptr<Link> next;
};
MILLRACE_FIELDS(Link, next)

#define MILLRACE_TEN(p) p##0, p##1, p##2, p##3, p##4, p##5, p##6, p##7, p##8, p##9
struct Wide {
    int MILLRACE_TEN(a), MILLRACE_TEN(b), MILLRACE_TEN(c), MILLRACE_TEN(d), MILLRACE_TEN(e), MILLRACE_TEN(f),
        MILLRACE_TEN(g);
};
MILLRACE_FIELDS(Wide, MILLRACE_TEN(a), MILLRACE_TEN(b), MILLRACE_TEN(c), MILLRACE_TEN(d), MILLRACE_TEN(e),
                MILLRACE_TEN(f), MILLRACE_TEN(g))

struct Even {
    int n = 0;
};
MILLRACE_FIELDS(Even, n)
bool validate(const Even& even) { return even.n % 2 == 0; }

struct Wrapper {
    std::string inner;
    int after = 0;
};
MILLRACE_FIELDS(Wrapper, inner, after)
void validate(const Wrapper& wrapper) {
    if (from_json<int>(wrapper.inner) < 0) throw std::runtime_error("inner is\nnegative");
}

struct Derived : Item {};
enum class Level : std::uint8_t { low, high };

static_assert(millrace::JsonMappable<const Order&> && millrace::JsonMappable<std::map<int, std::vector<Item>>>);
static_assert(!millrace::JsonMappable<Derived>, "the mapping of its base would drop its own members");
static_assert(!millrace::JsonMappable<std::vector<Derived>> && !millrace::JsonMappable<std::multimap<int, int>>);
static_assert(!millrace::JsonMappable<std::string_view> && !millrace::JsonMappable<const char*>);

TEST(JsonMapping, WritesFieldsInTheirListedOrder) {
    EXPECT_EQ(to_json(Order{7, {{"a", 1}, {"b", 2}}, "soon", shop::State::paid}),
              R"({"id":7,"items":[{"sku":"a","qty":1},{"sku":"b","qty":2}],"note":"soon","state":"paid"})");
    EXPECT_EQ(to_json(Empty{}), "{}");
}

TEST(JsonMapping, ReadsMembersInAnyOrderAndIgnoresUnknownOnes) {
    EXPECT_EQ(recoded<Item>(R"({"x":{"sku":1},"qty":2,"y":[],"sku":"a"})"), R"({"sku":"a","qty":2})");
    EXPECT_EQ(recoded<Empty>(R"({"x":1})"), "{}");
}

TEST(JsonMapping, TakesSeventyFields) {
    Wide wide{};
    wide.g9 = 69;
    EXPECT_EQ(from_json<Wide>(to_json(wide)).g9, 69);
}

TEST(JsonMapping, GivesThePathOfAnError) {
    EXPECT_EQ(decode_error<Order>(R"({"id":1,"items":[{"sku":"a","qty":1},{"sku":"b","qty":"2"}]})"),
              "$.items[1].qty: expected integer");
    EXPECT_EQ(decode_error<Order>(R"({"id":1,"items":[{"qty":1}]})"), "$.items[0].sku: missing");
    EXPECT_EQ(decode_error<Order>(R"({"id":1,"items":{}})"), "$.items: expected array");
    EXPECT_EQ(decode_error<Item>(R"({"sku":null})"), "$.sku: expected string");
    EXPECT_EQ(decode_error<Item>("[]"), "$: expected object");
    EXPECT_EQ(decode_error<bool>("1"), "$: expected boolean");
    EXPECT_EQ(encode_error(Order{1, {{"\xff", 1}}}), "$.items[0].sku: the string is not UTF-8");
}

TEST(JsonMapping, KeepsMapKeysOutOfErrors) {
    using Stock = std::map<std::string, Item>;
    EXPECT_EQ(decode_error<Stock>(R"({"private":{"sku":1}})"), "$.*.sku: expected string");
}

TEST(JsonMapping, LeavesOutAnEmptyOptionalAndReadsAbsentOrNullAsEmpty) {
    const std::string bare = R"({"id":1,"items":[],"state":"open"})";
    EXPECT_EQ(recoded<Order>(bare), bare);
    EXPECT_EQ(recoded<Order>(R"({"id":1,"items":[],"note":null,"state":"open"})"), bare);
    EXPECT_EQ(recoded<std::vector<std::optional<int>>>("[1,null]"), "[1,null]");
    EXPECT_EQ(recoded<std::unique_ptr<int>>("4"), "4");
}

TEST(JsonMapping, MapsEnumsByNameOrByInteger) {
    EXPECT_EQ(from_json<shop::State>(R"("sent")"), shop::State::sent);
    EXPECT_EQ(decode_error<shop::State>(R"("lost")"), R"($: expected one of "open", "paid", "sent")");
    EXPECT_EQ(encode_error(shop::State{9}), "$: the value is not listed in MILLRACE_ENUM");
    EXPECT_EQ(recoded<Level>("1"), "1");
    EXPECT_EQ(decode_error<Level>("256"), "$: expected integer from 0 to 255");
}

TEST(JsonMapping, MapsContainers) {
    using Pair = std::array<int, 2>;
    using ByName = std::unordered_map<std::string, int>;
    using ByNumber = std::map<std::int8_t, bool>;
    EXPECT_EQ(recoded<std::vector<bool>>("[true,false]"), "[true,false]");
    EXPECT_EQ(recoded<std::set<int>>("[2,1]"), "[1,2]");
    EXPECT_EQ(recoded<Pair>("[2,1]"), "[2,1]");
    EXPECT_EQ(decode_error<Pair>("[1,2,3]"), "$: expected array of length 2");
    EXPECT_EQ(recoded<ByName>(R"({"a\"":1})"), R"({"a\"":1})");
    EXPECT_EQ(recoded<ByNumber>(R"({"5":true,"-1":false})"), R"({"-1":false,"5":true})");
    EXPECT_THAT(decode_error<ByNumber>(R"({"300":true})"), testing::HasSubstr("integer that fits"));
    EXPECT_THAT(decode_error<ByNumber>(R"({"3x":true})"), testing::HasSubstr("integer that fits"));
}

TEST(JsonMapping, TakesTheLastOfDuplicateMembers) {
    using Counts = std::map<std::string, int>;
    EXPECT_EQ(from_json<Item>(R"({"qty":1,"sku":"a","qty":2})").qty, 2);
    EXPECT_EQ(recoded<Counts>(R"({"a":1,"a":2})"), R"({"a":2})");
    EXPECT_EQ(recoded<millrace::Json>(R"({"a":{"b":1},"a":{"c":2}})"), R"({"a":{"c":2}})");
}

TEST(JsonMapping, MapsRecursiveStructsAndRefusesACycle) {
    const std::string tree = R"({"children":[{"children":[]},{"children":[{"children":[]}]}]})";
    EXPECT_EQ(recoded<Tree>(tree), tree);

    const auto link = std::make_shared<Link>();
    link->next = link;
    EXPECT_EQ(encode_error(link), "$: nested more than 256 levels deep");
    link->next.reset();
}

TEST(JsonMapping, ValidatesNestedValuesBothWays) {
    EXPECT_EQ(recoded<std::vector<Even>>(R"([{"n":2}])"), R"([{"n":2}])");
    EXPECT_EQ(decode_error<std::vector<Even>>(R"([{"n":2},{"n":3}])"), "$[1]: failed validation");
    EXPECT_EQ(encode_error(std::vector<Even>{{1}}), "$[0]: failed validation");
    EXPECT_EQ(decode_error<Wrapper>(R"({"inner":"-1","after":0})"), "$: failed validation: inner is\\nnegative");
    EXPECT_EQ(encode_error(Wrapper{"-1"}), "$: failed validation: inner is\\nnegative");
}

TEST(JsonMapping, LetsValidateDecodeOtherJson) {
    const std::string text = R"([{"inner":"1","after":2},{"inner":"3","after":4}])";
    EXPECT_EQ(recoded<std::vector<Wrapper>>(text), text);
}

TEST(JsonMapping, AppendsAllOrNothing) {
    std::string out = "x";
    const char* pointer = "b";
    millrace::detail::append_json(out, "a");
    millrace::detail::append_json(out, pointer);
    millrace::detail::append_json(out, std::string_view("c"));
    const std::vector<std::string> fails_late{std::string(5000, 'y'), "\xff"};
    EXPECT_THROW(millrace::detail::append_json(out, fails_late), millrace::Error);
    EXPECT_EQ(out, R"(x"a""b""c")");
}

}  // namespace
