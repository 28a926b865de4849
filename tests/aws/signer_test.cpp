#include "drivers/aws/signer.hpp"

#include <gmock/gmock.h>

namespace aws_test {
namespace {

// The expected values are what botocore 1.45 gives for the same requests.
TEST(Signatures, MatchBotocoresThroughANewDayANewSecretAndAnotherService) {
    using namespace std::chrono;
    millrace::aws::Signer signer;
    const auto signed_for = [&](const char* url, const char* service, const millrace::aws::Credentials& keys, int day) {
        millrace::aws::HttpRequest request{
            .url = url,
            .headers = {"X-Amz-Target: AmazonSQS.GetQueueUrl", "Content-Type: application/x-amz-json-1.0"},
            .body = R"({"é":1})"};
        signer.sign(request, keys, "eu-west-1", service, sys_days{2025y / March / day} + 4h + 5min + 6s);
        return request.headers.back();
    };
    const char* sqs = "https://sqs.eu-west-1.amazonaws.com/";
    EXPECT_EQ(signed_for(sqs, "sqs", {"id", "s3cr/et+"}, 1),
              "Authorization: AWS4-HMAC-SHA256 Credential=id/20250301/eu-west-1/sqs/aws4_request, "
              "SignedHeaders=content-type;host;x-amz-date;x-amz-target, "
              "Signature=4f776a85a9fdf81cd4ed42250229dd22f71a3cdf29f9e9a9e8b902f41de15b43");
    EXPECT_THAT(signed_for(sqs, "sqs", {"id", "s3cr/et+"}, 2),
                testing::EndsWith("515dd9b9f5fcf4f131cb43449205fc9ddfdd35ec6c28485e8eeba642a732539e"));
    EXPECT_THAT(signed_for(sqs, "sqs", {"id", "other"}, 2),
                testing::EndsWith("8f3e73ad4453d80137309382bb3349e8447d9b15908c641930eb41a82b488c8b"));
    EXPECT_THAT(signed_for("http://[::1]:4566/a/b.c", "sns", {"id", "other", "to/ken=="}, 2),
                testing::EndsWith("4b021fa7cf2df9cff749c94b2f22f1f1ea14c9349ef4aa4bf72edfc0b6a79d4f"));
}

}  // namespace
}  // namespace aws_test
