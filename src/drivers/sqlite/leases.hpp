#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "drivers/sqlite/catalog.hpp"

namespace millrace::sqlite {

/// Finds the owners in one queue that have died or stopped beating. One thread at a time.
///
/// A lease is a number of the watcher's own ticks over which a pulse stays the same. No two clocks are ever compared,
/// and when a whole machine is suspended, nobody's lease runs.
class LeaseWatcher {
public:
    /// Inside a Reading. Says whether anyone is to be evicted.
    bool watch(Store& store, const Queue& queue, bool tick);

    /// Inside a Writing. It spares an owner that has beaten since it was watched.
    void evict_expired(Store& store, const Queue& queue) const;

    /// Call once the evictions are committed.
    void forget_expired();

private:
    struct Lease {
        Owner owner = 0;
        std::optional<std::int64_t> pulse;
        int silent_ticks = 0;

        bool expired() const;
    };

    std::vector<Lease> leases_;
};

}  // namespace millrace::sqlite
