#include "harness/soloist.hpp"

#include "app/selection.hpp"

namespace millrace::detail {

Soloist::Soloist(const Sandbox& sandbox)
    : sandbox_(sandbox), supervisor_(select(sandbox.registry().plans(), {}, Only::all), {.grace = {}}) {
    for (const auto& subscription : supervisor_.subscriptions()) subscription->open();
    for (const auto& timetable : supervisor_.timetables()) supervisor_.open(*timetable, true);
    supervisor_.step(sandbox_.now());
    if (const auto error = supervisor_.error()) throw Error{*error};
    call_thread_hooks(&ThreadHook::init);
}

Soloist::~Soloist() {
    supervisor_.stop(sandbox_.now());
    supervisor_.step(sandbox_.now());
    call_thread_hooks(&ThreadHook::fini);
    supervisor_.log().summarise(never);
}

bool Soloist::work(std::size_t tasks) {
    bool worked = false;
    for (const auto& subscription : supervisor_.subscriptions()) {
        for (int slot = 0; slot < subscription->plan().settings.concurrency && !sandbox_.crashed(); ++slot) {
            worked = subscription->work(slot, tasks) > 0 || worked;
        }
    }
    return worked;
}

void Soloist::call_thread_hooks(std::function<void(int)> ThreadHook::* which) const {
    for (const auto& subscription : supervisor_.subscriptions()) {
        for (int slot = 0; slot < subscription->plan().settings.concurrency; ++slot) {
            for (const auto& hook : subscription->plan().thread_hooks) {
                if (hook.*which) (hook.*which)(slot);
            }
        }
    }
}

}  // namespace millrace::detail
