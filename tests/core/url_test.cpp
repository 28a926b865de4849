#include <millrace/url.hpp>

#include "support/errors.hpp"

namespace millrace {
namespace {

using support::fails_with;

TEST(Url, SplitsLoginHostsPathAndParameters) {
    const auto url =
        Url::parse(" AMQP://me:p%2Fw@rd@a:5672,[::1]:5673,c/my%20host?Queue_Type=quorum&declare=false\r\n");
    EXPECT_EQ(url.scheme, "amqp");
    EXPECT_EQ(url.user, "me");
    EXPECT_EQ(url.password, "p/w@rd");
    ASSERT_EQ(url.hosts.size(), 3U);
    EXPECT_EQ(url.hosts[1].name, "::1");
    EXPECT_EQ(url.hosts[1].port, 5673);
    EXPECT_EQ(url.hosts[2].port, std::nullopt);
    EXPECT_EQ(url.path, "/my host");
    EXPECT_EQ(url.parameter("queue_type"), "quorum");
    EXPECT_EQ(url.redacted(), "amqp://me@a:5672,[::1]:5673,c/my host");
}

TEST(Url, TakesAPathWithoutHosts) {
    EXPECT_EQ(Url::parse("sqlite:my jobs.db").path, "my jobs.db");
    EXPECT_EQ(Url::parse("sqlite:///var/a@b/jobs.db").path, "/var/a@b/jobs.db");
    EXPECT_EQ(Url::parse("memory:").path, "");
}

TEST(Url, NamesTheFaultButNeverThePassword) {
    const std::pair<const char*, const char*> cases[] = {
        {"", "empty"},
        {"localhost", "scheme"},
        {"amqp://me:secret@host:99999", "port"},
        {"amqp://me:secret", "port"},
        {"amqp://me:12/secret@host", "%2F"},
        {"amqp:/me:secret@host", "two slashes"},
        {"amqp://me:p@host/secret=2@host", "%2F"},
        {"amqp://me:secret%@host", "%25"},
        {"amqp://me:secret@[::1", "closing ]"},
        {"amqp://me:secret@a,,b", "host name is empty"},
        {"amqp://me:secret@host?declare", "NAME=VALUE"},
        {"amqp://me:secret@host?a=1&a=2", "twice"},
    };
    for (const auto& [text, fault] : cases) {
        const auto parse = [given = text] { Url::parse(given); };
        EXPECT_THAT(parse, fails_with(ErrorCode::invalid_argument, fault)) << text;
        EXPECT_THAT(parse, testing::ThrowsMessage<Error>(testing::Not(testing::HasSubstr("secret")))) << text;
    }
}

TEST(Url, RefusesAnUnknownParameterAndListsTheKnown) {
    EXPECT_THAT([] { Url::parse("sqlite:a.db?max_byte=1").allow_only({"max_bytes"}); },
                fails_with(ErrorCode::invalid_argument, "\"max_byte\"; the choices are max_bytes, declare and"));
}

}  // namespace
}  // namespace millrace
