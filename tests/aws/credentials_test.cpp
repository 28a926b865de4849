// Each source of credentials, on one loopback stub. The chain sees only the test's variables, and can reach nothing
// else.

#include "drivers/aws/credentials.hpp"

#include <atomic>
#include <filesystem>
#include <fstream>

#include "core/random_name.hpp"
#include "stub.hpp"
#include "support/errors.hpp"

namespace aws_test {
namespace {

using namespace millrace;
using namespace millrace::aws;
using namespace std::chrono_literals;
using support::fails_with;
using testing::AllOf;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

Answer answer_as_aws(const Asked& asked) {
    constexpr std::string_view roles = "/latest/meta-data/iam/security-credentials/";
    if (asked.path == "/latest/api/token") return {asked.method == "PUT" ? 200 : 405, "ticket"};
    if (asked.path.starts_with(roles) && asked.header("x-aws-ec2-metadata-token") != "ticket") return {401};
    if (asked.path == roles) return {200, "worker\n"};
    if (asked.path.ends_with("/worker")) return {200, issued_keys("instance", "t", 1h)};
    if (asked.path == "/container") return {200, issued_keys("container", "t", 1h)};
    if (asked.path != "/") return {404};
    if (asked.body.find("RoleArn=closed") != std::string::npos) {
        return {400,
                "<ErrorResponse><Error><Code>InvalidIdentityToken</Code><Message>not hush.hush</Message></Error>"
                "</ErrorResponse>"};
    }
    return {200,
            "<R><Credentials><AccessKeyId>role</AccessKeyId><SecretAccessKey>s</SecretAccessKey><SessionToken>"
            "session</SessionToken><Expiration>2200-01-01T02:00:00.5+02:00</Expiration></Credentials></R>"};
}

class Sources : public testing::Test {
protected:
    Sources() { std::filesystem::create_directories(home / ".aws"); }
    void TearDown() override { std::filesystem::remove_all(home); }

    std::string write(const std::string& name, const std::string& text) const {
        std::ofstream{home / name} << text;
        return home / name;
    }

    Settings settings() const {
        auto settings = settings_of(Url::parse("sqs://us-east-1"), environment);
        settings.fetch = stub.fenced_fetch();
        return settings;
    }

    Credentials find() const {
        const auto current = settings();
        return CredentialChain{current}.find({});
    }

    void expect_refusal(const std::string& words) const {
        EXPECT_THAT([this] { find(); },
                    testing::Throws<Error>(
                        AllOf(testing::Property(&Error::code, ErrorCode::denied),
                              testing::Property(&Error::what, AllOf(HasSubstr(words), Not(HasSubstr("hush")))))));
    }

    const std::filesystem::path home = std::filesystem::temp_directory_path() / ("millrace-" + random_name());
    Stub stub{answer_as_aws};
    Fields environment{{"HOME", home},
                       {"AWS_ENDPOINT_URL", stub.url()},
                       {"AWS_ENDPOINT_URL_STS", stub.url()},
                       {"AWS_EC2_METADATA_SERVICE_ENDPOINT", stub.url()}};
};

TEST_F(Sources, AreTriedInBotocoresOrder) {
    EXPECT_EQ(find().key_id, "instance");
    environment["AWS_CONTAINER_CREDENTIALS_FULL_URI"] = stub.url() + "/container";
    EXPECT_EQ(find().key_id, "container");
    std::string config = "[default]\naws_access_key_id = config\naws_secret_access_key = s\n";
    write(".aws/config", config);
    EXPECT_EQ(find().key_id, "config");
    write(".aws/config", config += "credential_process = cat " + write("keys", issued_keys("process", "t", 1h)));
    EXPECT_EQ(find().key_id, "process");
    write(".aws/credentials", "[default]\naws_access_key_id = file\naws_secret_access_key = s\n");
    EXPECT_EQ(find().key_id, "file");
    environment.insert({{"AWS_WEB_IDENTITY_TOKEN_FILE", write("token", "jwt")}, {"AWS_ROLE_ARN", "web"}});
    find();
    EXPECT_THAT(stub.asked().back().body, HasSubstr("RoleArn=web&"));
    write(".aws/config", config + "\nrole_arn = assumed\nsource_profile = default\n");
    find();
    EXPECT_THAT(stub.asked().back().body, HasSubstr("RoleArn=assumed&"));
    environment.insert({{"AWS_ACCESS_KEY_ID", "env"}, {"AWS_SECRET_ACCESS_KEY", "s"}, {"AWS_SESSION_TOKEN", "t"}});
    EXPECT_EQ(find().key_id, "env");
    EXPECT_EQ(find().token, "t");
}

TEST_F(Sources, ReadFilesWithCrlfABomAndComments) {
    environment["AWS_PROFILE"] = "my team";
    write(".aws/config",
          "\xEF\xBB\xBF[profile \"my team\"] # ours\r\n; a note\r\n\r\nAWS_Access_Key_Id=id # old\r\ns3 =\r\n"
          "  aws_access_key_id = nested\r\naws_secret_access_key = a+b/c==\r\n[sso-session my team]\r\nsso_session = "
          "x\r\n");
    const auto keys = find();
    EXPECT_EQ(keys.key_id, "id");
    EXPECT_EQ(keys.secret, "a+b/c==");
    EXPECT_EQ(keys.expires, std::nullopt);
}

TEST_F(Sources, AssumeEachRoleWithTheKeysOfItsSource) {
    write(".aws/config",
          "[default]\nrole_arn = last\nsource_profile = middle\nexternal_id = a&b\nduration_seconds = 900\n"
          "[profile middle]\nrole_arn = first\ncredential_source = Ec2InstanceMetadata\nrole_session_name = mine\n");
    const auto keys = find();
    EXPECT_EQ(keys.token, "session");
    EXPECT_EQ(format_timestamp(keys.expires.value()), "2200-01-01T00:00:00.000Z");
    const auto asked = stub.asked();
    ASSERT_EQ(asked.size(), 5U);
    EXPECT_THAT(asked[3].body, HasSubstr("RoleArn=first&RoleSessionName=mine"));
    EXPECT_THAT(asked[3].header("authorization"), AllOf(HasSubstr("=instance/"), HasSubstr("/us-east-1/sts/")));
    EXPECT_THAT(asked[4].body, AllOf(HasSubstr("RoleArn=last&"), HasSubstr("ExternalId=a%26b&DurationSeconds=900")));
    EXPECT_THAT(asked[4].header("authorization"), HasSubstr("=role/"));
    EXPECT_EQ(asked[4].header("x-amz-security-token"), "session");
}

TEST_F(Sources, SendAWebIdentityUnsignedAndKeepItOutOfErrors) {
    environment.insert({{"AWS_WEB_IDENTITY_TOKEN_FILE", write("token", "hush.hush\n")}, {"AWS_ROLE_ARN", "open"}});
    EXPECT_EQ(find().key_id, "role");
    EXPECT_THAT(stub.asked().at(0).body, testing::EndsWith("WebIdentityToken=hush.hush"));
    EXPECT_EQ(stub.asked().at(0).header("authorization"), "");
    environment["AWS_ROLE_ARN"] = "closed";
    expect_refusal("InvalidIdentityToken");
}

TEST_F(Sources, RunAProcessWithoutAShell) {
    const auto path = write("$HOME; two words", issued_keys("process", "t", 1h));
    write(".aws/config", "[default]\ncredential_process = cat \"" + path + "\"\n");
    EXPECT_EQ(find().key_id, "process");
    write(".aws/config", "[default]\ncredential_process = sh -c 'echo hush; echo hush >&2; exit 3'\n");
    expect_refusal("exited with status 3");
    write(".aws/config", "[default]\ncredential_process = echo hush\n");
    expect_refusal("gave no AccessKeyId");
    write(".aws/config", "[default]\ncredential_process = /no/such/program hush\n");
    expect_refusal("cannot start");
    EXPECT_THAT(stub.asked(), IsEmpty());
}

TEST_F(Sources, GiveAContainerItsTokenAndDoNotGoOnIfItFails) {
    environment["AWS_CONTAINER_CREDENTIALS_FULL_URI"] = stub.url() + "/container";
    environment["AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"] = write("token", "hush\n");
    EXPECT_EQ(find().token, "t");
    EXPECT_EQ(stub.asked().at(0).header("authorization"), "hush");
    environment["AWS_CONTAINER_CREDENTIALS_FULL_URI"] = stub.url() + "/gone";
    expect_refusal("404");
    write("token", "hush\r\nX-Other: 1");
    expect_refusal("control character");
    EXPECT_EQ(stub.asked().size(), 2U);
}

TEST_F(Sources, AreAskedThreeTimesWhileTheyAreBusy) {
    std::atomic<int> count = 0;
    const Stub busy{[&](const Asked& asked) { return ++count == 6 ? answer_as_aws(asked) : Answer{503}; }};
    environment["AWS_CONTAINER_CREDENTIALS_FULL_URI"] = busy.url() + "/container";
    auto current = settings();
    current.fetch = busy.fenced_fetch();
    EXPECT_THAT([&] { CredentialChain{current}.find({}); }, fails_with(ErrorCode::unavailable, "503"));
    EXPECT_EQ(count, 3);
    EXPECT_EQ(CredentialChain{current}.find({}).key_id, "container");
}

TEST_F(Sources, IncludeAnInstanceWhoseServiceIsBusyAtFirst) {
    std::atomic<int> count = 0;
    const Stub busy{[&](const Asked& asked) { return ++count > 2 ? answer_as_aws(asked) : Answer{429}; }};
    environment["AWS_EC2_METADATA_SERVICE_ENDPOINT"] = busy.url();
    auto current = settings();
    current.fetch = busy.fenced_fetch();
    EXPECT_EQ(CredentialChain{current}.find({}).key_id, "instance");
}

TEST_F(Sources, ThatWeCannotUseAreRefusedAndLeadToNoOtherIdentity) {
    const std::vector<std::pair<std::string, std::string>> cases{
        {"sso_session = work\naws_access_key_id = a\naws_secret_access_key = hush",
         "export-credentials --profile default"},
        {"role_arn = r\nsource_profile = default\nmfa_serial = m", "uses MFA"},
        {"role_arn = r\nsource_profile = sso\n[profile sso]\nsso_start_url = u", "\"sso\" uses SSO"},
        {"role_arn = r\nsource_profile = default", "loop"},
        {"role_arn = r", "needs one of source_profile"},
        {"aws_secret_access_key = hush", "needs both"},
    };
    for (const auto& [profile, words] : cases) {
        write(".aws/config", "[default]\n" + profile);
        expect_refusal(words);
    }
    environment["AWS_PROFILE"] = "typo";
    expect_refusal("\"typo\" is in neither");
    EXPECT_THAT(stub.asked(), IsEmpty());
}

TEST_F(Sources, DoNotBecomeTheMachinesRoleWhenAFileVanishes) {
    const auto path = write(".aws/credentials", "[default]\naws_access_key_id = a\naws_secret_access_key = s\n");
    const auto current = settings();
    CredentialChain chain{current};
    chain.find({});
    std::filesystem::remove(path);
    EXPECT_THAT([&] { chain.find({}); }, fails_with(ErrorCode::denied, "no longer"));
    EXPECT_THAT(stub.asked(), IsEmpty());
}

TEST_F(Sources, LeaveInstanceMetadataAloneWhenItIsDisabled) {
    environment["AWS_EC2_METADATA_DISABLED"] = "true";
    expect_refusal("found no AWS credentials; set AWS_ACCESS_KEY_ID");
    EXPECT_THAT(stub.asked(), IsEmpty());
}

}  // namespace
}  // namespace aws_test
