// SASL and TLS, on the test broker's other listeners.

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdio>
#include <filesystem>
#include <fstream>

#include "fixture.hpp"

namespace kafka_test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

/// {"alg":"none"} and {"sub":"worker","exp":4102444800}, with no signature.
constexpr std::string_view unsigned_token = "eyJhbGciOiJub25lIn0.eyJzdWIiOiJ3b3JrZXIiLCJleHAiOjQxMDI0NDQ4MDB9.";

class Logins : public OnKafka {
protected:
    std::string port(int listener) const {
        return std::to_string(millrace::Url::parse(url).hosts.at(0).port.value() + listener);
    }

    millrace::Queue queue_for(const std::string& login, const std::string& query,
                              millrace::TokenSource token = {}) const {
        return millrace::connect("kafka://" + login + "127.0.0.1:" + port(2) + query, {.token = std::move(token)})
            .queue(name);
    }

    static millrace::AccessToken token_of(std::string_view value, std::chrono::milliseconds life) {
        return {std::string{value},
                std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now()) + life};
    }

    static std::string certs_folder() {
        std::array<char, 4096> line{};
        const millrace::kafka::Owned<std::FILE, pclose> script{popen("\"$BROKER_SCRIPT\" certs", "r")};
        EXPECT_NE(std::fgets(line.data(), line.size(), script.get()), nullptr);
        const std::string text = line.data();
        return text.substr(0, text.find('\n'));
    }

    static void expect_to_work(const millrace::Queue& own) {
        own.publish_all(numbers(3000));
        EXPECT_TRUE(take_bodies(own, 3000) == numbers(3000));
    }

    /// The error, having checked that nothing else was said.
    static std::string refusal(const millrace::Queue& own) {
        testing::internal::CaptureStderr();
        std::string text = "it was accepted";
        try {
            own.publish("x");
        } catch (const millrace::Error& error) {
            EXPECT_EQ(error.code(), ErrorCode::denied) << error.what();
            text = error.what();
        }
        EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
        return text;
    }
};

TEST_F(Logins, WorkWithAUserAndPassword) { expect_to_work(queue_for("worker:open-sesame@", "")); }

TEST_F(Logins, ThatAreRefusedAreOneErrorWithoutThePassword) {
    EXPECT_THAT(refusal(queue_for("worker:hunter2@", "")),
                testing::AllOf(HasSubstr("login"), Not(HasSubstr("hunter2"))));
}

TEST_F(Logins, TakeThePasswordFromAFile) {
    const auto path = testing::TempDir() + name;
    std::ofstream{path} << "open-sesame\n";
    expect_to_work(queue_for("worker@", "?password_file=" + path));
    std::ofstream{path} << "hunter2\n";
    EXPECT_THAT(refusal(queue_for("worker@", "?password_file=" + path)),
                testing::AllOf(HasSubstr("login"), Not(HasSubstr("hunter2"))));
    std::filesystem::remove(path);
}

TEST_F(Logins, PassOverADeadFirstHost) {
    // Bound, so that nothing else has the port, and never listening.
    const int closed = socket(AF_INET, SOCK_STREAM, 0);
    sockaddr_in address{};
    address.sin_family = AF_INET;
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    socklen_t size = sizeof address;
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    ASSERT_EQ(bind(closed, generic, size), 0);
    ASSERT_EQ(getsockname(closed, generic, &size), 0);
    expect_to_work(queue_for("worker:open-sesame@127.0.0.1:" + std::to_string(ntohs(address.sin_port)) + ',', ""));
    close(closed);
}

TEST_F(Logins, AreNotTriedWithASettingThatWeakensAGuaranteeOrRunsCode) {
    const auto open = [this](const std::string& setting) {
        millrace::driver::open(millrace::Url::parse(url_with(setting)));
    };
    const Properties refused{
        {"partitioner=random", "ignores keys"},
        {"topic.partitioner=random", "ignores keys"},
        {"topic.topic.acks=0", "twice"},
        {"isolation.level=read_uncommitted", "aborted"},
        {"check.crcs=false", "damaged"},
        {"sasl.kerberos.kinit.cmd=true", "run commands"},
        {"sasl.kerberos.principal=a%3Bb", "shell"},
        {"sasl.kerberos.keytab=%24a", "shell"},
        {"ssl.engine.location=none.so", "load code"},
        {"ssl.providers=legacy", "load code"},
    };
    for (const auto& each : refused)
        EXPECT_THAT([&] { open(each.first); }, fails_with(ErrorCode::invalid_argument, each.second));
    for (const auto* allowed : {"partitioner=fnv1a", "check.crcs=true", "sasl.kerberos.principal=app/one%40REALM"})
        EXPECT_NO_THROW(open(allowed));
}

TEST_F(Logins, OverTlsVerifyTheBrokerAndShowOurCertificate) {
    const auto certs = certs_folder();
    const auto trust = "ca_file=" + certs + "/ca.pem&";
    const auto identity = "cert_file=" + certs + "/client.pem&key_file=" + certs + "/client.key";
    const auto at = [&](const std::string& host, const std::string& query) {
        return millrace::connect("kafka://" + host + ':' + port(3) + "?broker.address.family=v4&" + query).queue(name);
    };
    expect_to_work(at("localhost", trust + identity));
    EXPECT_THAT(refusal(at("localhost", identity)), HasSubstr("certificate"));
    EXPECT_THAT(refusal(at("127.0.0.1", trust + identity)), HasSubstr("certificate"));
}

TEST_F(Logins, WithAPasswordOverTlsVerifyTheBrokerFirst) {
    const auto trust = "ca_file=" + certs_folder() + "/ca.pem";
    const auto at = [&](const std::string& authority, const std::string& query) {
        return millrace::connect("kafka://" + authority + ':' + port(4) + "?broker.address.family=v4&" + query)
            .queue(name);
    };
    expect_to_work(at("worker:open-sesame@localhost", trust));
    EXPECT_THAT(refusal(at("worker:hunter2@localhost", trust)),
                testing::AllOf(HasSubstr("login"), Not(HasSubstr("hunter2"))));
    EXPECT_THAT(refusal(at("worker:open-sesame@localhost", "security.protocol=sasl_ssl")), HasSubstr("certificate"));
    EXPECT_THAT(refusal(at("worker:open-sesame@127.0.0.1", trust)), HasSubstr("certificate"));
}

TEST_F(Logins, WorkWithScramOrNameTheVersionThatDoes) {
    const auto own = queue_for("worker:open-sesame@", "?sasl.mechanism=SCRAM-SHA-256");
    if (!millrace::kafka::library_is_at_least(2, 6, 1)) {
        EXPECT_THAT(refusal(own), HasSubstr("needs librdkafka 2.6.1"));
        return;
    }
    expect_to_work(own);
    EXPECT_THAT(refusal(queue_for("worker:hunter2@", "?sasl.mechanism=SCRAM-SHA-256")), Not(HasSubstr("2.6.1")));
}

TEST_F(Logins, WorkWithATokenThatIsRenewedBeforeItExpires) {
    std::atomic<int> calls = 0;
    const auto own = queue_for("", "", [&] { return token_of(unsigned_token, ++calls == 1 ? 3s : 1h); });
    expect_to_work(own);
    EXPECT_TRUE(eventually([&] { return calls == 2; }));
    own.publish("later");
    EXPECT_THAT(take_bodies(own, 1), ElementsAre("later"));
}

TEST_F(Logins, FailIfTheTokenIsBadOrCannotBeHad) {
    EXPECT_THAT(refusal(queue_for("", "", [] { return token_of("hunter2", 1h); })), Not(HasSubstr("hunter2")));
    EXPECT_THAT(
        refusal(queue_for("", "", []() -> millrace::AccessToken { throw std::runtime_error{"vault is sealed"}; })),
        HasSubstr("vault is sealed"));
}

}  // namespace
}  // namespace kafka_test
