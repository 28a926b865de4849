#include "exec/answer.hpp"

#include "support/errors.hpp"

namespace millrace::child {
namespace {

using namespace std::chrono_literals;

Outcome outcome_of(std::string_view line) { return Answer::parse(line).outcome; }

TEST(Answer, AcksInEachSpellingAndLetterCase) {
    for (const auto* line : {"ok", "OK", "Ok", " ok \r", "\"ok\"", "", "{}", "{ }", R"({"ok":true})",
                             R"({"error":null,"reject":false,"retry_after":null})"}) {
        EXPECT_EQ(outcome_of(line), Outcome::ok()) << line;
    }
}

TEST(Answer, FailsInEachSpellingAndLetterCase) {
    for (const auto* line : {"error", "ERROR", R"({"ok":false})", R"({"error":""})", R"({"ok":true,"error":5})"}) {
        EXPECT_EQ(outcome_of(line).kind(), Outcome::Kind::error) << line;
    }
    for (const auto* line : {"reject", "Reject", R"({"reject":true})"}) {
        EXPECT_EQ(outcome_of(line).kind(), Outcome::Kind::reject) << line;
    }
}

TEST(Answer, PutsRejectBeforeRetryAfterAndThatBeforeError) {
    EXPECT_EQ(outcome_of(R"({"error":"a","retry_after":1,"reject":"b"})"), Outcome::reject("b"));
    EXPECT_EQ(outcome_of(R"({"error":"a","retry_after":1.5})"), Outcome::retry_after(1500ms));
    EXPECT_EQ(outcome_of(R"({"retry_after":"2m"})"), Outcome::retry_after(2min));
}

TEST(Answer, RefusesWhatItCannotBeSureOfAndRepeatsNoneOfIt) {
    for (const auto* line : {"secret", "\"secret\"", "1", "true", "null", "[]", "[[{}]]", R"({"secret":1})", "{} {}",
                             R"({"retry_after":"secret"})", R"({"retry_after":-1})", R"({"retry_after":1e300})",
                             R"({"ok":"secret"})", R"({"id":1})", R"({"error":"secret)"}) {
        const auto parse = [&] { Answer::parse(line); };
        EXPECT_THAT(parse, support::fails_with(ErrorCode::undecodable)) << line;
        EXPECT_THAT(parse, testing::ThrowsMessage<Error>(testing::Not(testing::HasSubstr("secret")))) << line;
    }
}

}  // namespace
}  // namespace millrace::child
