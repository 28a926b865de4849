#include <millrace/deduplicate.hpp>

#include <list>
#include <mutex>
#include <set>
#include <unordered_map>

#include "core/refuse.hpp"

namespace millrace {
namespace {

class MemoryStore final : public IdStore {
public:
    explicit MemoryStore(std::size_t max_ids) : max_ids_(max_ids) {}

    Claim claim(std::string_view key, Timestamp now) override {
        const std::scoped_lock lock{mutex_};
        if (const auto found = index_.find(key); found != index_.end() && found->second->until > now)
            return Claim::done;
        return claimed_.emplace(key).second ? Claim::granted : Claim::busy;
    }

    std::size_t remember(std::string_view key, Timestamp now, Timestamp until) override {
        const std::scoped_lock lock{mutex_};
        if (const auto found = index_.find(key); found != index_.end()) forget(found->second);
        const auto added = oldest_first_.insert(oldest_first_.end(), {std::string{key}, until});
        index_.emplace(added->key, added);

        std::size_t early = 0;
        while (!oldest_first_.empty() && (oldest_first_.size() > max_ids_ || oldest_first_.front().until <= now)) {
            early += oldest_first_.front().until > now ? 1 : 0;
            forget(oldest_first_.begin());
        }
        return early;
    }

    void release(std::string_view key) noexcept override {
        const std::scoped_lock lock{mutex_};
        if (const auto found = claimed_.find(key); found != claimed_.end()) claimed_.erase(found);
    }

private:
    struct Entry {
        std::string key;
        Timestamp until;
    };

    void forget(std::list<Entry>::iterator entry) {
        index_.erase(entry->key);
        oldest_first_.erase(entry);
    }

    const std::size_t max_ids_;

    std::mutex mutex_;  // Guards all below.
    std::list<Entry> oldest_first_;
    std::unordered_map<std::string_view, std::list<Entry>::iterator> index_;
    std::set<std::string, std::less<>> claimed_;
};

}  // namespace

std::shared_ptr<IdStore> memory_store(MemoryStoreOptions options) {
    if (options.max_ids == 0) refuse("max_ids must be at least 1");
    return std::make_shared<MemoryStore>(options.max_ids);
}

}  // namespace millrace
