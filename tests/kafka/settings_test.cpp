#include "drivers/kafka/settings.hpp"

#include "support/errors.hpp"

namespace millrace::kafka {
namespace {

Settings settings_of(const std::string& rest) { return Settings{Url::parse("kafka://" + rest)}; }

TEST(KafkaUrl, PassesOnLibrdkafkasSettingsOverOurDefaults) {
    const auto settings =
        settings_of("127.0.0.1,[::1]:7?compression.type=lz4&queue.buffering.max.ms=9&acks=all&partitions=3");
    EXPECT_EQ(settings.value(Role::producer, "bootstrap.servers"), "127.0.0.1:9092,[::1]:7");
    EXPECT_EQ(settings.value(Role::producer, "compression.codec"), "lz4");
    EXPECT_EQ(settings.number(Role::producer, "linger.ms"), 9);
    EXPECT_EQ(settings.partitions, 3);
}

TEST(KafkaUrl, ImpliesTheSecurityProtocol) {
    const auto protocol = [](const char* rest) { return settings_of(rest).value(Role::admin, "security.protocol"); };
    EXPECT_EQ(protocol("127.0.0.1"), "plaintext");
    EXPECT_EQ(protocol("127.0.0.1?ca_file=ca.pem"), "ssl");
    EXPECT_EQ(protocol("u:p@127.0.0.1"), "sasl_plaintext");
    EXPECT_EQ(protocol("u:p@127.0.0.1?ca_file=ca.pem"), "sasl_ssl");
    EXPECT_EQ(protocol("u:p@127.0.0.1?security.protocol=SASL_SSL"), "sasl_ssl");
}

TEST(KafkaUrl, RefusesWhatIsUnknownOrWouldBreakAGuarantee) {
    const std::vector<std::pair<std::string, std::string>> cases{
        {"?acks=0", "acks cannot be changed"},
        {"?topic.request.required.acks=1", "in-sync"},
        {"?enable.idempotence=false", "reorder"},
        {"?enable.auto.offset.store=true", "handler has finished"},
        {"?group.id=g", "group.id cannot be set"},
        {"?auto.offset.reset=latest", "start_from"},
        {"?enable.ssl.certificate.verification=false", "ca_file"},
        {"?ca_file=ca.pem&security.protocol=plaintext", "must be ssl"},
        {"?ca_file=a&ssl.ca.location=b", "two names"},
        {"?sasl.mechanism=oauthbearer", "token callback"},
        {"?partitons=3", "unknown kafka parameter \"partitons\""},
        {"?linger.mss=3", "unknown kafka parameter"},
        {"?batch.size=big", "batch.size"},
        {"?partitions=0", "from 1"},
        {"/orders", "no path"},
    };
    for (const auto& each : cases) {
        EXPECT_THAT([&] { settings_of("127.0.0.1" + each.first); },
                    support::fails_with(ErrorCode::invalid_argument, each.second));
    }
}

TEST(KafkaUrl, KeepsItsSecretsOutOfWhatTheLibrarySays) {
    EXPECT_EQ(settings_of("u:hunter2@127.0.0.1?ssl.key.password=sesame").safe("hunter2\nsesame"), "***\\n***");
}

}  // namespace
}  // namespace millrace::kafka
