#pragma once

#include <millrace/driver.hpp>

#include <mutex>
#include <optional>
#include <vector>

namespace kafka_test {

/// Keeps what a driver tells a consumer or a producer.
class Recorder final : public millrace::driver::Inbox,
                       public millrace::driver::Outbox {  // NOLINT(*-virtual-class-destructor)
public:
    struct Told {
        bool up = false;
        std::optional<millrace::Error> down;
        std::vector<millrace::driver::Incoming> items;
        std::vector<std::weak_ptr<const void>> storage;  ///< Not kept, so only the items' tokens may be used.
        int losses = 0;
        std::uint64_t probe = 0;
        millrace::driver::Backlog backlog{};
        std::vector<std::optional<millrace::Error>> receipts;
    };

    Told told() const {
        const std::scoped_lock lock{mutex_};
        return told_;
    }

    void link(const millrace::Error* down) noexcept override {
        const std::scoped_lock lock{mutex_};
        told_.up = down == nullptr;
        if (down != nullptr) told_.down = *down;
    }

    void deliver(millrace::driver::Batch batch) noexcept override {
        const std::scoped_lock lock{mutex_};
        told_.items.insert(told_.items.end(), batch.items.begin(), batch.items.end());
        told_.storage.emplace_back(batch.storage);
    }

    void lost(millrace::driver::Token /*first*/, millrace::driver::Token /*last*/) noexcept override {
        const std::scoped_lock lock{mutex_};
        ++told_.losses;
    }

    void probed(std::uint64_t ticket, millrace::driver::Backlog backlog) noexcept override {
        const std::scoped_lock lock{mutex_};
        told_.probe = ticket;
        told_.backlog = backlog;
    }

    void confirmed(std::span<const millrace::driver::Receipt> receipts) noexcept override {
        const std::scoped_lock lock{mutex_};
        for (const auto& receipt : receipts) {
            told_.receipts.push_back(receipt.error != nullptr ? std::optional{*receipt.error} : std::nullopt);
        }
    }

private:
    mutable std::mutex mutex_;
    Told told_;
};

inline std::vector<millrace::driver::Settlement> acks(std::span<const millrace::driver::Incoming> items) {
    std::vector<millrace::driver::Settlement> all;
    for (const auto& item : items) all.push_back({item.token});
    return all;
}

inline std::vector<millrace::driver::Settlement> keeps(std::span<const millrace::driver::Incoming> items) {
    auto all = acks(items);
    for (auto& each : all) each.verb = millrace::driver::Settlement::Verb::keep;
    return all;
}

}  // namespace kafka_test
