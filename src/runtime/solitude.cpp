#include "runtime/solitude.hpp"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <set>

#include "runtime/station.hpp"

namespace millrace::detail {
namespace {

using namespace std::chrono_literals;

struct Process {
    void hush(bool hushed) {
        held = hushed;
        for (auto* station : stations) station->change([hushed](Flow& flow) { flow.hush(hushed); });
    }

    void let_go() {
        hush(false);
        changed.notify_all();
    }

    std::mutex mutex;
    std::condition_variable_any changed;
    std::set<Station*> stations;
    std::size_t seekers = 0;  // Busy slots that run no handler, because they are in Solitude's constructor.
    bool held = false;
};

Process& process() {
    static auto* const state = new Process;  // Never destroyed, as a static worker may outlast it.
    return *state;
}

}  // namespace

Solitude::Member::Member(Station& station) : station_(station) {
    const std::scoped_lock lock{process().mutex};
    process().stations.insert(&station_);
    station_.change([](Flow& flow) { flow.hush(process().held); });
}

Solitude::Member::~Member() {
    const std::scoped_lock lock{process().mutex};
    process().stations.erase(&station_);
}

Solitude::Solitude(const std::stop_token& stopping) {
    auto& state = process();
    std::unique_lock lock{state.mutex};
    ++state.seekers;
    const bool holding = state.changed.wait(lock, stopping, [&] { return !state.held; });
    if (holding) state.hush(true);
    // Rare enough to poll, which spares the hot path a check.
    for (const auto deadline = deadline_in(patience); holding && !stopping.stop_requested();) {
        std::size_t busy = 0;
        auto deferred_since = never;
        for (auto* station : state.stations) {
            station->change([&](const Flow& flow) {
                busy += flow.busy_slots();
                deferred_since = std::min(deferred_since, flow.deferred_since());
            });
        }
        gained_ = busy == state.seekers && deferred_since == never;
        if (gained_ || Clock{}.now() > std::min(deadline, after(deferred_since, patience))) break;
        state.changed.wait_for(lock, 1ms);
    }
    --state.seekers;
    if (holding && !gained_) state.let_go();
}

Solitude::~Solitude() {
    if (!gained_) return;
    const std::scoped_lock lock{process().mutex};
    process().let_go();
}

}  // namespace millrace::detail
