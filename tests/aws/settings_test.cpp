// URLs, names and default addresses, all as text: nothing here opens a connection.

#include "drivers/aws/settings.hpp"

#include <pwd.h>
#include <unistd.h>

#include <cstdlib>

#include "drivers/aws/credentials.hpp"
#include "drivers/aws/names.hpp"
#include "support/errors.hpp"

namespace aws_test {
namespace {

using namespace millrace;
using namespace millrace::aws;
using support::fails_with;

Settings settings(std::string_view url = "sqs://eu-west-1", Fields environment = {}) {
    return settings_of(Url::parse(url), std::move(environment));
}

Name queue(std::string_view text) { return queue_named(text, settings()); }

TEST(Names, LoseTheirDotsAndKeepFifoLast) {
    EXPECT_EQ(queue("mail.send").name, "mail-send");
    EXPECT_EQ(queue("orders.fifo").name, "orders.fifo");
    EXPECT_EQ(queue("orders.fifo.audit.dead").name, "orders-audit-dead.fifo");
    EXPECT_EQ(queue("fifo.dead").name, "fifo-dead");
}

TEST(Names, OfAUrlOrArnWithASuffixAreSiblings) {
    const std::string folder = "https://sqs.eu-west-1.amazonaws.com/111122223333/";
    EXPECT_TRUE(queue(folder + "orders.fifo").exact);
    const auto dead = queue(folder + "orders.fifo.dead");
    EXPECT_EQ(dead.location, folder + "orders-dead.fifo");
    EXPECT_FALSE(dead.exact);
    EXPECT_EQ(queue("arn:aws:sqs:eu-west-1:111122223333:orders.dead").account, "111122223333");

    const auto group = queue("arn:aws:sns:eu-west-1:111122223333:users.audit");
    EXPECT_EQ(group.name, "users-audit");
    EXPECT_EQ(group.account, "");
}

TEST(Names, ThatAwsWouldRefuseAreRefused) {
    EXPECT_EQ(queue(std::string(75, 'x') + ".fifo").name.size(), 80U);
    for (const std::string& name : {std::string(76, 'x') + ".fifo", std::string(81, 'x'), std::string{"a b"}}) {
        EXPECT_THAT([&] { queue(name); }, fails_with(ErrorCode::invalid_argument, "1 to 80"));
    }
    EXPECT_THAT([] { topic_named(std::string(257, 'x'), settings()); }, fails_with(ErrorCode::invalid_argument, "256"));
    EXPECT_THAT([] { queue("https://sqs.us-east-2.amazonaws.com/111122223333/q"); },
                fails_with(ErrorCode::invalid_argument, "sqs://us-east-2"));
    EXPECT_THAT([] { queue("arn:aws:sns:eu-west-1:111122223333:users"); },
                fails_with(ErrorCode::invalid_argument, "is a topic"));
}

TEST(Endpoints, ComeFromTheUrlThenTheEnvironmentThenTheRegion) {
    EXPECT_EQ(settings().sqs.url, "https://sqs.eu-west-1.amazonaws.com/");
    EXPECT_EQ(settings("sns:", {{"AWS_REGION", "cn-north-1"}}).sns.url, "https://sns.cn-north-1.amazonaws.com.cn/");

    const Fields environment{{"AWS_ENDPOINT_URL", "http://127.0.0.1:1"},
                             {"AWS_ENDPOINT_URL_SNS", "http://127.0.0.1:2"}};
    EXPECT_EQ(settings("sqs://r", environment).sqs.url, "http://127.0.0.1:1/");
    EXPECT_EQ(settings("sqs://r", environment).sns.url, "http://127.0.0.1:2/");
    const auto given = settings("sqs://r?endpoint=http://127.0.0.1:3", environment);
    EXPECT_EQ(given.sns.url, "http://127.0.0.1:3/");
    EXPECT_EQ(given.sts.url, "http://127.0.0.1:3/");
}

TEST(Endpoints, OfOneAwsServiceAreNotUsedForAnother) {
    const auto given = settings("sqs://r?endpoint=https://vpce-1.sqs.r.vpce.amazonaws.com");
    EXPECT_EQ(given.sqs.url, "https://vpce-1.sqs.r.vpce.amazonaws.com/");
    EXPECT_EQ(given.sns.url, "https://sns.r.amazonaws.com/");
    EXPECT_EQ(given.sts.url, "https://sts.r.amazonaws.com/");
    EXPECT_EQ(settings("sns://r?endpoint=https://sns-fips.r.api.aws").sqs.url, "https://sqs.r.amazonaws.com/");
    EXPECT_EQ(settings("sqs://r?endpoint=http://sqs.test:4566").sts.url, "http://sqs.test:4566/");
}

TEST(Endpoints, FollowTheRegionsPartitionAndFips) {
    EXPECT_EQ(settings("sqs://eusc-de-east-1").sqs.url, "https://sqs.eusc-de-east-1.amazonaws.eu/");
    EXPECT_EQ(settings("sqs://eusc-de-east-1").partition(), "aws-eusc");
    EXPECT_EQ(settings("sqs://us-isob-east-1").partition(), "aws-iso-b");
    const Fields fips{{"AWS_USE_FIPS_ENDPOINT", "true"}};
    EXPECT_EQ(settings("sqs://us-east-2", fips).sts.url, "https://sts-fips.us-east-2.amazonaws.com/");
    EXPECT_EQ(settings("sqs://us-gov-west-1", fips).sqs.url, "https://sqs.us-gov-west-1.amazonaws.com/");
}

TEST(Environments, WithoutAHomeGetTheUsers) {
    // NOLINTNEXTLINE(concurrency-mt-unsafe): a child process, with one thread.
    EXPECT_EXIT((unsetenv("HOME"),
                 std::_Exit(current_environment().contains("HOME") == (getpwuid(getuid()) != nullptr) ? 0 : 1)),
                testing::ExitedWithCode(0), "");
}

TEST(Urls, ThatCannotWorkAreRefusedWithoutTheirSecrets) {
    for (const char* url : {"sqs:", "sqs://localhost:4566", "sqs://id:hush@r", "sqs://r?endpoint=ftp://h",
                            "sqs://r?endpoint=http://a%3Ahush%40h", "sqs://r?poll_wait=21s", "sqs://r?poll_wait=1.5s",
                            "sqs://r?envelope=yes", "sqs://r?queue=a%20b", "sqs://r?wait=1s",
                            "sqs://r?endpoint=http://h/a:b", "sqs://r?endpoint=http://h/a/../b"}) {
        EXPECT_THAT([&] { settings(url); },
                    testing::AllOf(fails_with(ErrorCode::invalid_argument),
                                   testing::Not(fails_with(ErrorCode::invalid_argument, "hush"))))
            << url;
    }
}

TEST(MetadataAddresses, AreTheUsualOnesUnlessChangedOrDisabled) {
    EXPECT_EQ(instance_metadata_url({}), "http://169.254.169.254/");
    EXPECT_EQ(instance_metadata_url({{"AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE", "IPv6"}}), "http://[fd00:ec2::254]/");
    EXPECT_EQ(instance_metadata_url({{"AWS_EC2_METADATA_DISABLED", "TRUE"}}), "");
    EXPECT_EQ(container_credentials_url({}), "");
    EXPECT_EQ(container_credentials_url({{"AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "/v2/x"}}),
              "http://169.254.170.2/v2/x");
}

TEST(MetadataAddresses, OfAContainerMustBeLocalOrHttps) {
    const auto full = [](const char* uri) {
        return container_credentials_url({{"AWS_CONTAINER_CREDENTIALS_FULL_URI", uri}});
    };
    EXPECT_EQ(full("https://keys.invalid/x"), "https://keys.invalid/x");
    for (const char* uri : {"http://keys.invalid/x", "http://127.0.0.1.invalid/x", "http://127.0.0.1@keys.invalid/"}) {
        EXPECT_THAT([&] { full(uri); }, fails_with(ErrorCode::denied)) << uri;
    }
}

}  // namespace
}  // namespace aws_test
