// The memory driver's queue, against a sorted set.

#include <gmock/gmock.h>

#include <random>
#include <set>

#include "core/marks.hpp"
#include "drivers/memory/queue.hpp"

namespace millrace::memory {
namespace {

using Verb = driver::Settlement::Verb;

/// Minus the priority, and the serial number: the order of delivery.
using Rank = std::pair<int, std::int64_t>;

Rank rank_of(const driver::Incoming& item) {
    return {-marks::priority_of(item.record), item.timestamp.time_since_epoch().count()};
}

class Model final : driver::Inbox {  // NOLINT(*-virtual-class-destructor): never deleted as an Inbox
public:
    explicit Model(unsigned seed) : random_(seed) {}

    void step() {
        const auto choice = below(20);
        choice < 8 ? publish() : choice < 17 ? settle() : choice < 19 ? resize() : reconnect();
        queue_.deliver();
        const auto depth = queue_.depth();
        ASSERT_EQ(depth.ready, ready_.size());
        ASSERT_EQ(depth.in_flight, lent_.size() + kept_.size());
        ASSERT_TRUE(ready_.empty() || lent_.size() >= reader_->window.messages);
    }

private:
    std::size_t below(std::size_t bound) { return random_() % bound; }

    void publish() {
        const int priority = static_cast<int>(below(3)) - 1;
        const auto text = std::to_string(priority);
        const std::vector<driver::Header> headers{{driver::headers::priority, text}};
        for (auto left = below(200); left > 0; --left) {
            const auto body = std::string(below(50) == 0 ? below(60'000) : 0, ' ') + std::to_string(++serial_);
            const driver::Record record{.body = body, .headers = headers};
            Original original{record};
            queue_.add(original, Timestamp{std::chrono::milliseconds{serial_}});
            ready_.emplace(-priority, serial_);
        }
    }

    void settle() {
        std::vector<driver::Settlement> settlements;
        for (auto left = below(lent_.size() + 1); left > 0; --left) {
            std::swap(lent_[below(lent_.size())], lent_.back());
            const auto verb = below(3) > 0 ? Verb::ack : below(4) > 0 ? Verb::release : Verb::keep;
            settlements.push_back({lent_.back().first, verb});
            if (verb != Verb::ack) (verb == Verb::release ? ready_ : kept_).insert(lent_.back().second);
            lent_.pop_back();
        }
        queue_.settle(*reader_, settlements);
    }

    void resize() { reader_->window = {static_cast<std::uint32_t>(below(400)), std::size_t{1} << 30U}; }

    void reconnect() {
        queue_.detach(*reader_);
        ready_.merge(kept_);
        for (const auto& [token, rank] : std::exchange(lent_, {})) ready_.insert(rank);
        reader_ = &queue_.attach(*this);
        resize();
    }

    void deliver(driver::Batch batch) noexcept override {
        for (const auto& item : batch.items) {
            const auto rank = rank_of(item);
            ASSERT_FALSE(ready_.empty());
            ASSERT_EQ(rank, ready_.extract(ready_.begin()).value());
            ASSERT_TRUE(item.record.body.ends_with(std::to_string(rank.second)));
            lent_.emplace_back(item.token, rank);
        }
        ASSERT_LE(lent_.size(), reader_->window.messages);
    }

    void link(const Error* /*down*/) noexcept override {}
    void lost(driver::Token /*first*/, driver::Token /*last*/) noexcept override {}
    void probed(std::uint64_t /*ticket*/, driver::Backlog /*backlog*/) noexcept override {}

    std::mt19937 random_;
    Queue queue_;
    Queue::Reader* reader_ = &queue_.attach(*this);
    std::int64_t serial_ = 0;
    std::set<Rank> ready_, kept_;
    std::vector<std::pair<driver::Token, Rank>> lent_;
};

TEST(MemoryQueue, DeliversByPriorityAndAgeWhateverIsPutBack) {
    for (unsigned seed = 1; seed <= 10; ++seed) {
        Model model{seed};
        for (int step = 0; step < 200 && !HasFailure(); ++step) model.step();
        ASSERT_FALSE(HasFailure()) << "seed " << seed;
    }
}

TEST(MemoryQueue, SharesALargeBodyWithOtherGroups) {
    const std::string body(100'000, 'x');
    const driver::Record record{.body = body};
    Original original{record};
    Pages one, other;
    one.add(original, {});
    other.add(original, {});
    const auto kept = one.front().items[0].record.body;
    EXPECT_EQ(kept, body);
    EXPECT_NE(static_cast<const void*>(kept.data()), body.data());
    EXPECT_EQ(static_cast<const void*>(kept.data()), other.front().items[0].record.body.data());
}

}  // namespace
}  // namespace millrace::memory
