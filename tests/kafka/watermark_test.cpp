#include "drivers/kafka/watermark.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <set>

namespace millrace::kafka {
namespace {

bool covers(const Place& place, std::int64_t offset) {
    return offset < place.offset ||
           std::ranges::any_of(
               place.finished, [&](Range range) { return range.first <= offset && offset < range.end; });
}

TEST(Watermark, StaysAtTheFirstUnfinishedRecord) {
    Watermark mark{{0}};
    for (int offset = 0; offset < 10; ++offset) mark.admit(offset);
    for (int offset = 1; offset < 10; ++offset) mark.finish(offset);
    EXPECT_EQ(mark.place(), (Place{0, {{1, 10}}}));
    mark.finish(0);
    EXPECT_EQ(mark.place(), Place{10});
}

TEST(Watermark, PassesHoles) {
    Watermark mark{{0}};
    for (const int offset : {10, 111, 112, 500}) mark.admit(offset);
    for (const int offset : {500, 112, 111}) {
        mark.finish(offset);
        EXPECT_EQ(mark.place().offset, 10);
    }
    mark.finish(10);
    EXPECT_EQ(mark.place(), Place{501});
    mark.reach(502);
    EXPECT_EQ(mark.place(), Place{502});
}

/// A log with holes, read by one reader after another, each of which leaves at a random moment.
class Readers {
public:
    explicit Readers(unsigned seed) : random_(seed) {
        for (std::int64_t offset = 0; log_.size() < 80; offset += one_in(4) ? 1 + below(5) : 1) log_.push_back(offset);
    }

    bool are_done() const { return finished_.size() == log_.size(); }

    Place read_from(const Place& start) {
        Watermark mark{start};
        std::vector<std::int64_t> open;
        auto next = std::ranges::lower_bound(log_, start.offset);
        while (!one_in(60)) {
            if (next != log_.end() && one_in(2)) {
                const bool admitted = mark.admit(*next);
                EXPECT_NE(admitted, finished_.contains(*next)) << *next;
                if (admitted) open.push_back(*next);
                ++next;
            } else if (!open.empty()) {
                const auto chosen = open.begin() + (one_in(2) ? 0 : below(open.size()));
                mark.finish(*chosen);
                finished_.insert(*chosen);
                open.erase(chosen);
            }
            check(mark.place());
        }
        return mark.place();
    }

private:
    std::int64_t below(std::size_t limit) { return static_cast<std::int64_t>(random_() % limit); }
    bool one_in(std::size_t count) { return below(count) == 0; }

    void check(const Place& place) const {
        for (const auto offset : log_) ASSERT_EQ(covers(place, offset), finished_.contains(offset)) << offset;
        ASSERT_EQ(Place::read(place.offset, place.note()), place);
    }

    std::mt19937 random_;
    std::vector<std::int64_t> log_;
    std::set<std::int64_t> finished_;
};

TEST(Watermark, CoversExactlyWhatIsFinishedWhateverTheOrderAndWhoeverReads) {
    for (unsigned seed = 1; seed <= 100 && !HasFailure(); ++seed) {
        SCOPED_TRACE(seed);
        Readers readers{seed};
        Place place;
        while (!readers.are_done() && !HasFailure()) place = readers.read_from(place);
        EXPECT_TRUE(place.finished.empty());
    }
}

TEST(Place, IgnoresANoteThatIsForeignDamagedOrForAnotherOffset) {
    EXPECT_EQ(Place::read(5, "millrace 5 1 2 3 4"), (Place{5, {{6, 8}, {11, 15}}}));
    for (const char* note : {"", "x", "other 5 1 2", "millrace 4 1 2", "millrace 5 1", "millrace 5 0 2",
                             "millrace 5 1 -2", "millrace 5 1 2 a b", "millrace 5 9223372036854775807 1"}) {
        EXPECT_EQ(Place::read(5, note), Place{5}) << note;
    }
}

TEST(Place, KeepsOnlyTheStartOfANoteThatABrokerWouldRefuse) {
    Place place;
    for (std::int64_t at = 1; at < 10'000; at += 2) place.finished.push_back({at, at + 1});
    EXPECT_LE(place.note().size(), 4096U);
    const auto kept = Place::read(0, place.note()).finished;
    ASSERT_FALSE(kept.empty());
    EXPECT_TRUE(std::equal(kept.begin(), kept.end(), place.finished.begin()));
}

TEST(Place, CountsAsLagOnlyWhatIsUnfinishedAndStillInTheLog) {
    const Place place{5, {{6, 8}, {11, 15}}};
    EXPECT_EQ(place.lag({0, 20}), 9);
    EXPECT_EQ(place.lag({12, 20}), 5);
    EXPECT_EQ(place.lag({0, 3}), 0);
}

}  // namespace
}  // namespace millrace::kafka
