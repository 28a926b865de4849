#include "drivers/sqlite/leases.hpp"

#include <algorithm>

#include "drivers/sqlite/claims.hpp"

namespace millrace::sqlite {
namespace {

constexpr int lease_ticks = 7;

}  // namespace

bool LeaseWatcher::Lease::expired() const { return !pulse || silent_ticks >= lease_ticks; }

bool LeaseWatcher::watch(Store& store, const Queue& queue, bool tick) {
    std::vector<Lease> leases;
    for (const auto owner : owners_in(store, queue)) {
        Lease lease{.owner = owner, .pulse = store.locks().pulse(owner)};
        const auto before = std::ranges::find(leases_, owner, &Lease::owner);
        if (before != leases_.end() && before->pulse == lease.pulse) {
            lease.silent_ticks = before->silent_ticks + (tick ? 1 : 0);
        }
        leases.push_back(lease);
    }
    leases_ = std::move(leases);
    return std::ranges::any_of(leases_, &Lease::expired);
}

void LeaseWatcher::evict_expired(Store& store, const Queue& queue) const {
    for (const auto& lease : leases_) {
        if (lease.expired() && store.locks().pulse(lease.owner) == lease.pulse) evict(store, queue, lease.owner);
    }
}

void LeaseWatcher::forget_expired() {
    std::erase_if(leases_, [](const Lease& lease) { return lease.expired(); });
}

}  // namespace millrace::sqlite
