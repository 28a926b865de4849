#include "drivers/sqlite/driver.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <limits>
#include <mutex>
#include <thread>

#include "core/refuse.hpp"
#include "core/text.hpp"
#include "drivers/sqlite/claims.hpp"
#include "drivers/sqlite/consumer.hpp"
#include "drivers/sqlite/producer.hpp"
#include "drivers/sqlite/writer.hpp"

namespace millrace::sqlite {
namespace {

using driver::Address;
using driver::Declare;

std::int64_t parse_max_bytes(std::string_view text) {
    constexpr std::array<std::string_view, 5> units{"", "kib", "mib", "gib", "tib"};
    const auto digits = text.substr(0, text.find_first_not_of("0123456789"));
    const auto number = parse_number<std::int64_t>(digits);
    const auto power = std::ranges::find(units, lower(text.substr(digits.size()))) - units.begin();
    const auto unit = std::int64_t{1} << (10 * power);
    if (!number || power == std::ssize(units) || *number > std::numeric_limits<std::int64_t>::max() / unit ||
        *number == 0) {
        refuse_url(
            fmt::format("max_bytes is {}, but must be a positive size, such as 5000000, 64MiB or 2GiB", quote(text)));
    }
    return *number * unit;
}

Settings settings_of(const Url& url) {
    url.allow_only({"max_bytes"});
    if (!url.hosts.empty() || url.user || url.password) {
        refuse_url("sqlite takes no host or login; write sqlite:jobs.db or sqlite:/var/lib/app/jobs.db");
    }
    if (url.path.empty()) refuse_url("sqlite needs a path, as in sqlite:jobs.db");
    if (url.path == ":memory:") refuse_url("sqlite::memory: would not be durable; for a queue in memory, use memory:");
    std::error_code failure;
    Settings settings{.path = std::filesystem::absolute(url.path, failure), .max_bytes = {}};
    if (failure) throw os_error(failure.value(), url.path, "the working folder is unknown");
    if (const auto text = url.parameter("max_bytes")) settings.max_bytes = parse_max_bytes(*text);
    return settings;
}

bool exists(Store& store, const Address& address) {
    return is_declared(store, address) || (!address.ephemeral && find_queue(store, address));
}

class SqliteDriver final : public driver::Driver {
public:
    explicit SqliteDriver(Settings settings) : settings_(std::move(settings)) {}

    driver::Capabilities prepare(const Address& address, Declare declare, Deadline deadline) override {
        with_store(declare, deadline, [&](Store& store) {
            {
                const Store::Reading reading{store};
                if (declare == Declare::no && !exists(store, address)) throw not_found(store, address);
                if (declare == Declare::no || is_declared(store, address)) return;
            }
            Store::Writing writing{store};
            sqlite::declare(store, address);
            writing.commit();
        });
        return {.destination = fmt::format("{} in {}", name_of(address), quote(settings_.path)),
                .durable = !address.ephemeral && address.kind != Address::Kind::replies,
                .counts_deliveries = true,
                .elastic_window = true,
                .filters = true,
                .carries_replies = true,
                .keeps_unique = true,
                .min_priority = -highest_priority,
                .max_priority = highest_priority,
                .max_delay = std::chrono::years{100},
                .max_bytes = max_body_bytes,
                .max_window = 4096,
                .publish_window = 8192,
                .order = driver::Order::all_workers};
    }

    std::unique_ptr<driver::Consumer> consume(const Address& address, Declare declare, driver::Inbox& inbox) override {
        return make_consumer(writer(), address, declare, inbox);
    }

    std::unique_ptr<driver::Producer> produce(const Address& address, Declare declare,
                                              driver::Outbox& outbox) override {
        return make_producer(writer(), address, declare, outbox);
    }

    driver::Depth depth(const Address& address, Deadline deadline) override {
        return with_store(Declare::no, deadline, [&](Store& store) {
            const Store::Reading reading{store};
            const auto queue = find_queue(store, address);
            if (!queue) throw not_found(store, address);
            return depth_of(store, *queue);
        });
    }

    // Queues and topics are rows, and need no rights of their own.
    std::vector<driver::Need> needs(const Address& /*address*/, driver::Use /*use*/) override {
        const auto folder = std::filesystem::path{settings_.path}.parent_path().string();
        return {
            {.object = "folder " + quote(folder), .to_use = "write and search", .to_create = "make it by hand"},
            {.object = "file " + quote(settings_.path), .to_use = "read and write", .to_create = "write its folder"}};
    }

private:
    Writer& writer() {
        const std::scoped_lock lock{writer_mutex_};
        if (!writer_) writer_ = std::make_unique<Writer>(settings_);
        return *writer_;
    }

    // The blocking calls have a connection of their own, so that they never hold up the writer's reads.
    template <class Work>
    std::invoke_result_t<Work, Store&> with_store(Declare declare, Deadline deadline, const Work& work) {
        for (Backoff backoff;; std::this_thread::sleep_until(std::min(backoff.until(), deadline))) {
            try {
                const std::scoped_lock lock{store_mutex_};
                if (!store_) store_ = std::make_unique<Store>(settings_, declare);
                return work(*store_);
            } catch (const Error& error) {
                if (!error.retryable() || std::chrono::steady_clock::now() >= deadline) throw;
            }
            backoff.fail();
        }
    }

    const Settings settings_;

    std::mutex store_mutex_;
    std::unique_ptr<Store> store_;

    std::mutex writer_mutex_;
    std::unique_ptr<Writer> writer_;
};

}  // namespace

std::unique_ptr<driver::Driver> make_driver(const Url& url) { return std::make_unique<SqliteDriver>(settings_of(url)); }

}  // namespace millrace::sqlite
