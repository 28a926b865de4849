#include "client/ledger.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <random>

namespace millrace::detail {
namespace {

void confirm(Ledger& ledger, std::uint64_t ticket, const Error* error = nullptr) {
    ledger.confirmed(std::array{driver::Receipt{ticket, error}});
}

TEST(Ledger, TellsEachOfItsOwnReceiptHoweverManyPassAnOpenTicket) {
    Ledger ledger{""};
    std::mt19937 random{1};  // NOLINT(cert-msc*): a failure must repeat
    for (const std::size_t count : {5, 70'000, 300}) {
        std::vector<std::uint64_t> tickets(count), told;
        for (auto& ticket : tickets) {
            ticket = ledger.open(1, Ledger::Room::overdraw, Ledger::Listener::ours,
                                 [&told, &ticket](const Error*) { told.push_back(ticket); });
        }
        auto order = tickets;
        std::ranges::shuffle(order, random);
        for (const auto ticket : order) {
            ASSERT_TRUE(ledger.has_unconfirmed());
            confirm(ledger, ticket);
        }
        EXPECT_EQ(told, order);
        EXPECT_TRUE(ledger.wait({}));
    }
}

TEST(Ledger, GivesAFailureToItsWaiterAlone) {
    Ledger ledger{"cannot publish"};
    Ledger::Waiter lucky, unlucky;
    const Error full{ErrorCode::full, "no room"};
    ledger.confirmed(
        std::array{driver::Receipt{ledger.open(1, unlucky), &full}, driver::Receipt{ledger.open(1, lucky)}});
    EXPECT_NO_THROW(lucky.wait());
    EXPECT_THAT([&] { unlucky.wait(); }, testing::ThrowsMessage<Error>(testing::StrEq("cannot publish: no room")));
    EXPECT_FALSE(ledger.take_unreported());
}

}  // namespace
}  // namespace millrace::detail
