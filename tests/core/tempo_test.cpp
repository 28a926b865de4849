#include "net/tempo.hpp"

#include <gmock/gmock.h>

#include <future>

namespace millrace::net {
namespace {

using namespace std::chrono_literals;

constexpr Instant noon{12h};

void stream(Tempo& tempo, int messages) {
    for (int i = 0; i < messages; ++i) tempo.sent(1);
}

TEST(Tempo, HurriesForWhoeverMayBeWaiting) {
    Tempo tempo;
    EXPECT_EQ(tempo.sent(1), Hurry::yes);
    EXPECT_EQ(tempo.sent(1), Hurry::no);
    EXPECT_EQ(std::async(std::launch::async, [&] { return tempo.sent(1); }).get(), Hurry::yes);
    tempo.collect(noon);
    EXPECT_EQ(tempo.pace(3, noon), 0s);
    EXPECT_EQ(tempo.pace(0, noon), std::nullopt);
}

TEST(Tempo, PacesAStreamUntilSomebodyWaitsForIt) {
    Tempo tempo;
    stream(tempo, 100);
    tempo.collect(noon);
    EXPECT_EQ(tempo.pace(100, noon), 1ms);

    tempo.hurry();
    tempo.collect(noon);
    EXPECT_EQ(tempo.pace(100, noon), 0s);
    EXPECT_EQ(tempo.pace(0, noon), std::nullopt);

    stream(tempo, 100);
    tempo.collect(noon);
    EXPECT_EQ(tempo.pace(100, noon), 1ms);
}

TEST(Tempo, PacesADeepBacklogEvenForAFlush) {
    Tempo tempo;
    stream(tempo, 4000);
    tempo.hurry();
    tempo.collect(noon);
    EXPECT_EQ(tempo.pace(4000, noon), 4ms);
    EXPECT_EQ(tempo.pace(100, noon), 0s);
}

}  // namespace
}  // namespace millrace::net
