#include <millrace/deduplicate.hpp>

#include <fmt/core.h>

#include "core/refuse.hpp"
#include "core/text.hpp"
#include "runtime/station.hpp"

namespace millrace {
namespace {

using detail::Attempt;

/// So that a count of ids bounds a store's size.
constexpr std::size_t longest_id = 1024;

constexpr std::chrono::milliseconds wait_for_other_copy{250};
constexpr std::chrono::seconds wait_for_store{1};

void tell(const Attempt& attempt, LogLevel level, std::string_view text) {
    attempt.plan->log->write_one_of(text, level, attempt.plan->name, [&] { return std::string{text}; });
}

/// The lengths keep apart any two that differ in a part.
std::string key_for(const Context& context, std::string_view id) {
    return fmt::format("{}:{} {}:{} {}", context.queue().size(), context.queue(), context.handler().size(),
                       context.handler(), id);
}

/// A claim that a store has granted. It ends with this at the latest, so an attempt that is given up leaves none.
class Granted {
public:
    Granted(std::shared_ptr<IdStore> store, std::string key) : store_(std::move(store)), key_(std::move(key)) {}
    Granted(const Granted&) = delete;
    Granted& operator=(const Granted&) = delete;
    ~Granted() { release(); }

    void release() noexcept {
        if (store_) std::exchange(store_, {})->release(key_);
    }

    // The effect has happened, so to fail the message now would only repeat it.
    void succeed(const Attempt& attempt, Duration window) {
        if (!store_) return;
        try {
            const auto now = attempt.station->clock().wall();
            if (store_->remember(key_, now, now + std::chrono::ceil<Timestamp::duration>(window)) == 0) return;
            tell(attempt, LogLevel::warning, "the id store is full, so it forgets ids early; raise its max_ids");
        } catch (...) {
            tell(attempt, LogLevel::error,
                 "cannot remember a message, so a copy of it would run: " + describe(std::current_exception()));
        }
    }

private:
    std::shared_ptr<IdStore> store_;
    std::string key_;
};

struct Deduplicator {
    std::shared_ptr<IdStore> store;
    Duration window;
    DeduplicateOptions options;

    Outcome operator()(Context& context, const Next& next) const {
        const auto& attempt = detail::Access::attempt(context);
        const auto chosen = options.id ? options.id(context.message()) : "";
        const auto id = options.id ? std::string_view{chosen} : context.message().id();
        if (id.empty() || id.size() > longest_id) {
            tell(attempt, LogLevel::warning,
                 id.empty() ? "a message has no id, so it is not deduplicated; give deduplicate an .id"
                            : "a message has an id of over 1 KiB, so it is not deduplicated");
            return next();
        }

        auto key = key_for(context, id);
        if (auto instead = claim(attempt, key, context.now())) return std::move(*instead);
        const auto granted = std::make_shared<Granted>(store, std::move(key));
        context.finally([granted, &attempt, span = window](const Outcome& outcome) {
            if (outcome.is_ok()) granted->succeed(attempt, span);
            granted->release();
        });

        // A plain failure lets go at once, since outer middleware may try again or call it a success.
        try {
            auto outcome = next();
            if (!outcome.is_ok() && !attempt.deferred) granted->release();
            return outcome;
        } catch (...) {
            if (!attempt.deferred) granted->release();
            throw;
        }
    }

    /// Empty if the handler is to run. Neither wait counts as an attempt.
    std::optional<Outcome> claim(const Attempt& attempt, std::string_view key, Timestamp now) const {
        try {
            const auto answer = store->claim(key, now);
            if (answer == IdStore::Claim::granted) return std::nullopt;
            if (answer == IdStore::Claim::done) return Outcome::ok();
            tell(attempt, LogLevel::info, "a message waits, because a copy of it is being handled");
            return Outcome::release(wait_for_other_copy);
        } catch (...) {
            tell(attempt, LogLevel::error, "cannot use the id store: " + describe(std::current_exception()));
            return Outcome::unavailable(wait_for_store);
        }
    }
};

}  // namespace

IdStore::~IdStore() = default;

Middleware deduplicate(std::shared_ptr<IdStore> store, Duration window, DeduplicateOptions options) {
    if (!store) refuse("deduplicate needs a store, such as memory_store() or sqlite_store(path)");
    if (window <= Duration::zero()) refuse("deduplicate needs a window of more than 0s");
    return Deduplicator{std::move(store), window, std::move(options)};
}

}  // namespace millrace
