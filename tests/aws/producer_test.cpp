#include <map>
#include <set>

#include "fixture.hpp"
#include "support/errors.hpp"

namespace aws_test {
namespace {

using support::fails_with;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

Json entries_of(const Asked& asked) { return Json::parse(asked.body).at("Entries"); }

std::optional<millrace::Error> failure_of(const millrace::Queue& queue) {
    try {
        queue.publish("x");
        return std::nullopt;
    } catch (const millrace::Error& error) {
        return error;
    }
}

class Sends : public BehindStub {
protected:
    /// Fails each entry of a send for which `fault` says whether the sender is to blame, and passes on the rest.
    Fault failing_entries(const std::function<std::optional<bool>(const std::string&)>& fault) {
        return [this, fault](const Asked& asked) -> std::optional<Answer> {
            if (asked.action() != "SendMessageBatch") return std::nullopt;
            auto request = Json::parse(asked.body);
            auto failed = Json::array();
            for (const auto& entry : std::exchange(request["Entries"], Json::array())) {
                if (const auto ours = fault(entry["MessageBody"].as<std::string>())) {
                    failed.push_back(Json::object({{"Id", entry["Id"]}, {"SenderFault", *ours}, {"Code", "Whim"}}));
                } else {
                    request["Entries"].push_back(entry);
                }
            }
            auto reply =
                request["Entries"].size() == 0 ? Json{} : Json::parse(forward(asked.action(), request.dump()).body);
            reply["Failed"] = failed;
            return Answer{200, reply.dump()};
        };
    }

    std::multiset<std::string> sent(const char* member) const {
        std::multiset<std::string> values;
        for (const auto& asked : stub->asked("SendMessageBatch")) {
            for (const auto& entry : entries_of(asked)) values.insert(entry[member].as<std::string>());
        }
        return values;
    }
};

TEST_F(Sends, RepeatOnlyTheEntryThatTheServerFailedAndReportTheOneThatIsRefused) {
    const auto faulty = millrace::connect(through(failing_entries([this](const std::string& body) {
        return body == "7" ? std::optional{true} : body == "3" && faults++ == 0 ? std::optional{false} : std::nullopt;
    })));
    try {
        faulty.queue(name).publish_all(numbers(10));
        FAIL() << "it was accepted";
    } catch (const millrace::PublishError& error) {
        EXPECT_THAT(error.failed(), ElementsAre(7));
        EXPECT_THAT(error.what(), HasSubstr("Whim"));
        EXPECT_FALSE(error.may_arrive());
    }
    EXPECT_THAT(sent("MessageBody"), ElementsAre("0", "1", "2", "3", "3", "4", "5", "6", "7", "8", "9"));
    EXPECT_THAT(sorted(take_bodies(queue, 9)), ElementsAre("0", "1", "2", "3", "4", "5", "6", "8", "9"));
}

TEST_F(Sends, FindTheCulpritWhenABatchIsRefusedWhole) {
    const auto faulty = millrace::connect(through([](const Asked& asked) {
        const bool poisoned = asked.body.find(R"("MessageBody":"5")") != std::string::npos;
        return poisoned ? std::optional{sqs_error(400, "InvalidParameterValue")} : std::nullopt;
    }));
    EXPECT_THAT(
        [&] { faulty.queue(name).publish_all(numbers(10)); },
        testing::Throws<millrace::PublishError>(testing::Property(&millrace::PublishError::failed, ElementsAre(5))));
}

TEST_F(Sends, GoInFullBatchesWithinTheLimits) {
    const auto watched = millrace::connect(through({})).queue(name);
    watched.publish_all(numbers(500));
    const auto small = stub->asked("SendMessageBatch");
    EXPECT_LT(small.size(), 100U);
    for (const auto& asked : small) EXPECT_LE(entries_of(asked).size(), 10U);
    watched.publish_all(Texts(6, std::string(400'000, 'x')));
    EXPECT_GE(stub->asked("SendMessageBatch").size(), small.size() + 3);
}

TEST_F(Sends, OutlastThrottlingAndServerErrors) {
    const auto faulty = millrace::connect(through([this](const Asked& asked) -> std::optional<Answer> {
        if (asked.action() != "SendMessageBatch") return std::nullopt;
        const std::array answers{sqs_error(403, "RequestThrottled"), sqs_error(400, "KmsThrottled"),
                                 Answer{502, "<html>"}, Answer{200, "{"}};
        return faults < std::ssize(answers) ? std::optional{answers.at(faults++)} : std::nullopt;
    }));
    faulty.queue(name).publish("through");
    EXPECT_EQ(faults, 4);
    EXPECT_THAT(left_in(name), ElementsAre("through"));
}

TEST_F(Sends, OutlastAProxysErrorAndASignatureThatWentStale) {
    const auto faulty = millrace::connect(through([this](const Asked& asked) -> std::optional<Answer> {
        if (asked.action() != "SendMessageBatch") return std::nullopt;
        const std::array answers{Answer{404, "<html>"}, sqs_error(400, "RequestExpired"), sqs_error(400, "SlowDown"),
                                 sqs_error(403, "InvalidSignatureException", "Signature expired: it is too old")};
        return faults < std::ssize(answers) ? std::optional{answers.at(faults++)} : std::nullopt;
    }));
    faulty.queue(name).publish("through");
    EXPECT_THAT(left_in(name), ElementsAre("through"));
}

TEST_F(Sends, KeepATypeThatAwsWouldRefuseOutOfAnAttribute) {
    const std::string surplus =
        R"([{"name":"a","value":"1","type":"Odd"},{"name":"b","value":"x","type":"Number"},)"
        R"({"name":"c","value":"1e200","type":"Number"},{"name":"d","value":"-1.5","type":"Number"}])";
    const auto header =
        Json::object({{"millrace-headers", Json::object({{"DataType", "String"}, {"StringValue", surplus}})}});
    const auto location = create_queue(name, Json::object());
    forward("SendMessage",
            Json::object({{"QueueUrl", location}, {"MessageBody", "x"}, {"MessageAttributes", header}}).dump());
    conformance::receive(millrace::connect(through({})).queue(name), 1).at(0).reject("no");
    const auto copy = entries_of(stub->asked("SendMessageBatch").at(0)).dump();
    for (const char* attribute : {R"("a":{)", R"("b":{)", R"("c":{)"}) EXPECT_THAT(copy, Not(HasSubstr(attribute)));
    EXPECT_THAT(copy, HasSubstr(R"("d":{"DataType":"Number")"));
    EXPECT_EQ(conformance::take(dead_letters, 1).at(0).header("c"), "1e200");
}

TEST_F(Sends, ThatFailSayWhetherTheyMayArrive) {
    const auto on_send = [this](const Asked& asked) -> std::optional<Answer> {
        if (asked.action() != "SendMessageBatch") return std::nullopt;
        return std::array{sqs_error(400, "ThrottlingException"), sqs_error(403, "AccessDenied"), Answer{500},
                          Answer{Answer::hang_up}, Answer{Answer::never}}
            .at(faults);
    };
    const auto faulty = millrace::connect(through(on_send, "&publish_timeout=1s")).queue(name);
    for (const auto& [code, may_arrive] : std::vector<std::pair<ErrorCode, bool>>{{ErrorCode::full, false},
                                                                                  {ErrorCode::denied, false},
                                                                                  {ErrorCode::unavailable, true},
                                                                                  {ErrorCode::unavailable, true},
                                                                                  {ErrorCode::timeout, true}}) {
        const auto error = failure_of(faulty).value();
        EXPECT_EQ(error.code(), code) << error.what();
        EXPECT_EQ(error.may_arrive(), may_arrive) << error.what();
        ++faults;
    }
}

TEST_F(Sends, ToFifoKeepTheirOrderThroughAFailedEntry) {
    const auto faulty = millrace::connect(through(failing_entries([this](const std::string& body) {
        return body == "4" && faults++ < 2 ? std::optional{false} : std::nullopt;
    })));
    faulty.queue(name + ".fifo").publish_all(numbers(12), {.key = "a key with spaces"});
    const auto ids = sent("MessageDeduplicationId");
    EXPECT_EQ(ids.size(), 14U);
    EXPECT_EQ(std::set(ids.begin(), ids.end()).size(), 12U) << "a second try keeps its id";

    auto app = app_on(url_with("poll_wait=1s"), {.destination = name + ".fifo"});
    app.on(name, [](const millrace::Message& message) { EXPECT_EQ(message.key(), "a key with spaces"); });
    auto worker = app.start();
    EXPECT_EQ(seen.await(12), numbers(12));
}

TEST_F(Sends, ToFifoAreNotTakenForDuplicatesAndCannotBeDelayed) {
    const auto fifo = broker.queue(name + ".fifo");
    fifo.publish_all(Texts(2, "same"), {.id = "same"});
    auto both = conformance::receive(fifo, 2);
    ASSERT_EQ(both.size(), 2U) << "messages with no key do not wait for each other";
    EXPECT_EQ(both[0].message().key(), "");
    both[0].retry_after(0s);
    both[1].reject("no");
    EXPECT_THAT(take_bodies(fifo, 1), ElementsAre("same"));
    EXPECT_THAT(take_bodies(broker.queue(name + "-dead.fifo"), 1), ElementsAre("same"));
    EXPECT_THAT([&] { fifo.publish("x", {.delay = 1s}); }, fails_with(ErrorCode::unsupported));
}

TEST_F(Sends, CountAttributesAndBase64AgainstTheQueuesOwnLimit) {
    create_queue(name, Json::object({{"MaximumMessageSize", "1024"}}));
    EXPECT_EQ(capabilities().max_bytes, 1024U);
    queue.publish(std::string(950, 'x'));
    EXPECT_THAT([&] { queue.publish(std::string(950, 'x'), {.headers = {{"a", std::string(70, 'b')}}}); },
                fails_with(ErrorCode::too_large));
    EXPECT_THAT([&] { queue.publish(std::string(800, '\0')); }, fails_with(ErrorCode::too_large, "base64"));
}

TEST_F(Sends, SetAsideAMessageThatHasNoRoomForAReason) {
    const std::string body(capabilities().max_bytes - 10, 'x');
    const auto header = Json::parse(R"({"a": {"DataType": "String", "StringValue": "b"}})");
    const auto location = create_queue(name, Json::object());
    forward("SendMessage",
            Json::object({{"QueueUrl", location}, {"MessageBody", body}, {"MessageAttributes", header}}).dump());
    conformance::receive(queue, 1).at(0).reject("no");
    const auto message = conformance::take(dead_letters, 1).at(0);
    EXPECT_TRUE(message.body() == body);
    EXPECT_EQ(message.header("a"), "b");
}

TEST_F(Sends, MakeTheDeadLetterQueueBesideAQueueOfOursThatIsGivenByUrl) {
    const auto by_url = broker.queue(create_queue(name + ".fifo", Json::object({{"FifoQueue", "true"}})));
    by_url.publish("x");
    conformance::receive(by_url, 1).at(0).reject("no");
    EXPECT_THAT(take_bodies(broker.queue(name + "-dead.fifo"), 1), ElementsAre("x"));
}

TEST_F(Sends, MakeAVanishedQueueAgainOnlyIfTheyMay) {
    const auto location = create_queue(name, Json::object());
    const auto guest = millrace::connect(url_with("declare=false")).queue(name);
    queue.publish("first");
    guest.publish("second");
    forward("DeleteQueue", Json::object({{"QueueUrl", location}}).dump());
    EXPECT_THAT([&] { guest.publish("third"); }, fails_with(ErrorCode::unroutable));
    queue.publish("fourth");
    EXPECT_THAT(left_in(name), ElementsAre("fourth"));
}

TEST_F(Sends, AndReceivesOutliveTheirCredentials) {
    work_on_tokens_of(2s, [this] { return faults >= 6; });
}

}  // namespace
}  // namespace aws_test
