// The manual's table of brokers says what the drivers declare.

#include <fstream>
#include <map>

#include "conformance/fixture.hpp"

namespace conformance {
namespace {

using millrace::driver::Address;

std::string describe(millrace::Duration longest) {
    if (longest == 0s) return "none";
    if (longest >= std::chrono::years{10}) return "any";
    if (longest >= std::chrono::weeks{2}) return "weeks";
    return millrace::format_duration(longest >= 1h ? std::chrono::round<std::chrono::hours>(longest) : longest);
}

std::string row_in_manual(const std::string& broker) {
    std::ifstream page{MILLRACE_DOCS "/brokers.md"};
    for (std::string line; std::getline(page, line);) {
        if (line.starts_with("| [" + broker + ']')) return line.substr(line.find('|', 1));
    }
    return "no row for " + broker;
}

class Capabilities : public OnBroker {
protected:
    void expect_row(const std::string& row, const std::string& queue_name, const std::string& at,
                    const std::string& for_priorities = "") const {
        const auto driver = millrace::driver::open(millrace::Url::parse(at));
        const auto declared = [&](const Address& address) {
            return driver->prepare(address, millrace::driver::Declare::yes,
                                   std::chrono::steady_clock::now() + patience);
        };
        const auto own = declared({.name = queue_name});
        const auto group = declared({.kind = Address::Kind::group, .name = "t" + queue_name, .group = "g"});
        const auto yes = [](bool value) { return value ? "yes" : "no"; };
        const Texts orders{"refused", "in one worker", "across workers", "by default"};

        const auto* priorities = yes(own.max_priority > 0);
        if (!for_priorities.empty() && own.max_priority == 0) {
            const auto asked = millrace::driver::open(millrace::Url::parse(url_with(for_priorities)))
                                   ->prepare({.name = "p" + queue_name}, millrace::driver::Declare::yes,
                                             std::chrono::steady_clock::now() + patience);
            if (asked.max_priority > 0) priorities = "by URL";
        }

        std::string cells = "|";
        for (const auto& cell :
             Texts{yes(own.durable), orders.at(static_cast<std::size_t>(own.order)), describe(own.max_delay),
                   describe(own.max_hold), yes(own.counts_deliveries), yes(group.filters), yes(own.is_log),
                   yes(own.carries_replies), priorities, yes(own.keeps_unique)}) {
            cells += ' ' + cell + " |";
        }
        EXPECT_EQ(cells, row_in_manual(row));
    }
};

TEST_F(Capabilities, AreAsTheManualSays) {
    const std::map<std::string, std::string> rows{{"memory", "Memory"},         {"sqlite", "SQLite"},
                                                  {"amqp", "RabbitMQ classic"}, {"stomp", "ActiveMQ"},
                                                  {"sqs", "SQS standard"},      {"kafka", "Kafka"}};
    const auto scheme = millrace::Url::parse(url).scheme;
    std::map<std::string, std::string> for_priorities{{"amqp", "max_priority=3"}, {"stomp", "prioritized=true"}};
    expect_row(rows.at(scheme), name, url, for_priorities[scheme]);
    if (scheme == "amqp") expect_row("RabbitMQ quorum", name + "q", url_with("queue_type=quorum"));
    if (scheme == "sqs") expect_row("SQS FIFO", name + ".fifo", url);
}

}  // namespace
}  // namespace conformance
