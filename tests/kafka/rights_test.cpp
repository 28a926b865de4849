// A login that has only the ACLs that a test gives it.

#include "fixture.hpp"

namespace kafka_test {
namespace {

using millrace::driver::Address;
using millrace::driver::Use;
using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

class Rights : public OnKafka {
protected:
    std::string guest_url() const {
        return "kafka://guest:open-sesame@127.0.0.1:" +
               std::to_string(millrace::Url::parse(url).hosts.at(0).port.value() + 2);
    }

    millrace::Queue as_guest() const { return millrace::connect(guest_url()).queue(name); }

    /// What the driver says that it takes to use the address.
    void grant_needs(const Address& address, Use use) const {
        for (const auto& need : millrace::driver::open(millrace::Url::parse(url))->needs(address, use)) {
            const auto open = need.object.find('"');
            grant(need.object.substr(0, open - 1), need.object.substr(open + 1, need.object.size() - open - 2),
                  need.to_use);
        }
    }

    static auto is_denied(const std::string& object, const std::string& right) {
        return AllOf(fails_with(ErrorCode::denied, object), fails_with(ErrorCode::denied, "give this login an ACL"),
                     fails_with(ErrorCode::denied, right));
    }
};

TEST_F(Rights, ThatAreMissingOnATopicAreNamed) {
    const auto topic = "topic \"" + name + '"';
    EXPECT_THAT([&] { as_guest().publish("x"); }, is_denied(topic, "Write"));
    grant("topic", name, "Describe");
    EXPECT_THAT([&] { as_guest().publish("x"); }, is_denied("cannot create " + topic, "Create"));
    queue.publish("x");
    EXPECT_THAT([&] { as_guest().publish("x"); }, is_denied(name, "Write"));
    grant("group", name, "Read");
    EXPECT_THAT([&] { as_guest().receive(1, patience); }, is_denied(name, "on the topic: Read"));
}

TEST_F(Rights, ThatAreMissingOnAGroupAreNamedAndEndAWorker) {
    queue.publish("x");
    grant("topic", name, "Read");
    const auto group = "group \"" + name + '"';
    EXPECT_THAT([&] { as_guest().stats(); }, is_denied(group, "Describe"));
    EXPECT_THAT([&] { as_guest().receive(1, patience); }, is_denied(group, "Read"));
    grant("group", name, "Describe");
    const auto driver = millrace::driver::open(millrace::Url::parse(guest_url()));
    EXPECT_THAT([&] { driver->seek({.name = name}, {}, in(patience)); }, is_denied(group, "Read"));

    auto app = make_app();
    app.queue(name, {.url = guest_url()});
    app.on(name, [](const millrace::Message&) {});
    EXPECT_EQ(app.run({.drain = true}), 1);
    EXPECT_THAT(log.now(), Contains(AllOf(HasSubstr(group), HasSubstr("on the consumer group: Read"))));
}

TEST_F(Rights, ThatTheDriverListsAreEnough) {
    const Address group{.kind = Address::Kind::group, .name = name, .group = name + "-g"};
    capabilities_of(group);
    grant_needs({.name = name}, Use::publish);
    as_guest().publish("x");

    auto ephemeral = group;
    ephemeral.ephemeral = true;
    grant_needs(ephemeral, Use::consume);
    const Member listener{guest_url(), ephemeral, 1};
    as_guest().publish("y");
    listener.await(1);

    grant_needs({.name = name, .looking = true}, Use::consume);
    EXPECT_EQ(as_guest().peek(5, patience).size(), 2U);

    grant_needs(group, Use::consume);
    grant_needs(group, Use::publish);
    const auto topic = millrace::connect(guest_url()).topic(name, {.group = group.group});
    receive(topic, 1).at(0).retry_after(0s);
    EXPECT_THAT(sorted(take_bodies(topic, 2)), ElementsAre("x", "y"));
}

TEST_F(Rights, OnTheRetryTopicAreNotNeededToRead) {
    queue.publish("x");
    grant("topic", name, "Read");
    grant("group", name, "Read");
    EXPECT_THAT(take_bodies(millrace::connect(guest_url()).topic(name, {.group = name}), 1), ElementsAre("x"));
}

}  // namespace
}  // namespace kafka_test
