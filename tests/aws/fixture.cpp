#include "fixture.hpp"

#include "drivers/aws/driver.hpp"
#include "drivers/aws/settings.hpp"

namespace aws_test {

void BehindStub::work_on_tokens_of(millrace::Duration life, const std::function<bool()>& enough) {
    const auto now = [] { return steady_clock::now().time_since_epoch() / 1ms; };
    const auto where = through([this, now, life](const Asked& asked) -> std::optional<Answer> {
        if (asked.path == "/keys") {
            if (++faults == 2) return Answer{500};
            return Answer{200, issued_keys("id", "hush" + std::to_string(now()), life)};
        }
        const auto token = asked.header("x-amz-security-token");
        if (now() - std::stoll(token.substr(4)) < life / 1ms && faults != 3) return std::nullopt;
        return sqs_error(403, "ExpiredToken", token + " has expired");
    });
    millrace::driver::add(name, [&](const millrace::Url& given) {
        auto settings = millrace::aws::settings_of(
            given,
            {{"AWS_EC2_METADATA_DISABLED", "true"}, {"AWS_CONTAINER_CREDENTIALS_FULL_URI", stub->url() + "/keys"}});
        settings.fetch = stub->fenced_fetch();
        return millrace::aws::make_driver_with(std::move(settings));
    });
    auto app = app_on(name + where.substr(3));
    const auto own = app.queue("own", {.destination = name});
    auto worker = app.start();
    int count = 0;
    for (const auto limit = steady_clock::now() + 2 * conformance::patience; !enough();) {
        ASSERT_LT(steady_clock::now(), limit);
        own.publish(std::to_string(count++));
        std::this_thread::sleep_for(50ms);
    }
    EXPECT_EQ(sorted(seen.await(count)), numbers(count));
    EXPECT_EQ(stop(worker), 0);
    EXPECT_THAT(log.now(), testing::Not(testing::Contains(testing::HasSubstr("hush"))));
    EXPECT_THAT(left_in(name), testing::IsEmpty());
}

}  // namespace aws_test
