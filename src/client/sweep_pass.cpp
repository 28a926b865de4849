#include "client/sweep_pass.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "client/copy.hpp"
#include "client/delivery.hpp"
#include "client/sweep_courier.hpp"
#include "client/sweep_horizon.hpp"
#include "client/sweep_repeats.hpp"
#include "core/access.hpp"
#include "core/random_name.hpp"
#include "core/text.hpp"

namespace millrace::detail {
namespace {

using namespace std::chrono_literals;

Error wearing_out() {
    return {ErrorCode::unsupported,
            "looking counts toward this queue's delivery limit, past which the broker drops a message; use --force "
            "(in code, .force or Peek::by_force) to look anyway"};
}

/// One run of a sweep, on its caller's thread.
class Sweep {
public:
    Sweep(const Route& route, const Chore& chore, const SweepOptions& options)
        : route_(route), connection_(*route.connection), chore_(chore), options_(options) {}

    std::uint64_t run() {
        if (!open()) return 0;
        while (step()) alarm_.wait_until(wake_);
        const bool linked = tap_->status().up;
        const bool sure = tap_->close() || acked_ == 0 || (options_.follow && !linked);
        if (horizon_ && linked) horizon_->await_return(kept_, acked_);
        report(nullptr);
        if (failure_) throw Error{*failure_};
        if (!sure)
            throw Error{ErrorCode::unavailable, "the broker may have missed the last acks, so some may come again"};
        if (refusal_)
            throw refusal_->with_context(fmt::format("{} could not be sent, and stayed; the first", refused_));
        return progress_.done;
    }

private:
    using Verb = driver::Settlement::Verb;

    static constexpr std::size_t window_bytes = std::size_t{16} << 20U;
    static constexpr int turn = 512;  // How many messages it takes before it sends and settles.
    static constexpr auto report_interval = 100ms;
    static constexpr auto last_patience = 3s;  // Once it is ending: how long it waits for one more receipt.

    static Instant now() { return std::chrono::steady_clock::now(); }

    /// False if there is nothing to do.
    bool open() {
        auto address = route_.source().address();
        auto& driver = connection_.driver();
        if (!reach([&](Deadline by) { capabilities_ = driver.prepare(address, driver::Declare::no, by); }))
            return false;
        if (!options_.force && (chore_.visit || picky())) refuse_to_wear_out(capabilities_);
        if (chore_.to != nullptr) {
            const auto by_far = [&](Deadline by) {
                forward_.emplace(*chore_.via, *chore_.to, prepare_far(by), alarm_, chore_.replaces);
            };
            if (!reach(by_far)) return false;
        }
        if (!options_.follow)
            horizon_.emplace(driver, address, capabilities_, connection_.clock(), connection_.timeout());
        if (limit_ == 0 || (horizon_ && horizon_->all_counted())) return false;

        address.ordered =
            !chore_.visit && (native() || (options_.follow && capabilities_.order != driver::Order::none));
        address.looking = chore_.visit != nullptr;
        address.erasing = address.dead_letters && !address.looking;
        tap_.emplace(driver, address, connection_.timeout(), alarm_);
        tap_->consumer().window({window(), window_bytes, true});
        heard_ = linked_ = now();
        if (horizon_) horizon_->busy(heard_);
        return true;
    }

    const driver::Capabilities& prepare_far(Deadline deadline) const {
        try {
            const auto& capabilities = chore_.to->prepare(deadline);
            if (chore_.to->address().kind == driver::Address::Kind::group && !capabilities.reaches_one_group) {
                throw Error{ErrorCode::unsupported, "the broker cannot send to one group alone"};
            }
            if (capabilities_.durable && !capabilities.durable && chore_.via != &connection_) {
                throw Error{ErrorCode::unsupported, "it is not durable, so what is moved there would be lost"};
            }
            return capabilities;
        } catch (const Error& error) {
            throw error.with_context("cannot publish to " + chore_.to->label());
        }
    }

    /// Makes a blocking call, and under `follow` repeats it until it works. False if it was stopped first.
    bool reach(const std::function<void(Deadline)>& call) {
        while (!options_.stop.stop_requested()) {
            try {
                call(deadline_in(options_.follow ? Duration{5s} : connection_.timeout()));
                return true;
            } catch (const Error& error) {
                if (!outlasts(error)) throw;
                report(&error);
                alarm_.wait_until(deadline_in(500ms));
            }
        }
        return false;
    }

    bool outlasts(const Error& error) const {
        return options_.follow &&
               (error.retryable() || error.code() == ErrorCode::not_found || error.code() == ErrorCode::unroutable);
    }

    bool native() const { return capabilities_.order == driver::Order::native; }
    bool picky() const { return !is_empty(options_.filter); }

    std::uint32_t window() const {
        std::uint64_t window = std::min(capabilities_.max_window, 4096U);
        if (!picky() && (chore_.origin.empty() || capabilities_.limits_deliveries)) window = std::min(window, limit_);
        if (horizon_) window = std::min(window, horizon_->most().value_or(window));
        if (pace_ > 0s) window = std::min<std::uint64_t>(window, std::max<std::int64_t>(10s / pace_, 16));
        return static_cast<std::uint32_t>(std::max<std::uint64_t>(window, 1));
    }

    /// False once it is over.
    bool step() {
        wake_ = now() + report_interval;
        auto status = tap_->status();
        watch(status);
        collect();
        const bool dry = !ending() && take_some(status);
        const auto time = now();
        for (auto* courier : {&forward_, &back_}) {
            if (*courier && !ending()) (*courier)->send(time);
        }
        if (!settlements_.empty()) tap_->consumer().settle(settlements_);
        settlements_.clear();
        if (time >= reported_ + report_interval) report(nullptr);

        if (ending()) return count(&Courier::open) > 0 && time < heard_ + last_patience;
        if (count(&Courier::open) == 0) heard_ = time;
        const bool idle = count(&Courier::size) == 0;
        if (idle && has_enough()) return false;
        if (!horizon_) return true;
        if (!dry || !idle || !status.up) {
            horizon_->busy(time);
        } else if (horizon_->reached(tap_->consumer(), status, time)) {
            return false;
        }
        if (idle && status.up && now() >= next_start_) wake_ = std::min(wake_, horizon_->next_look());
        return true;
    }

    bool ending() const { return failure_ || options_.stop.stop_requested(); }

    std::size_t count(std::size_t (Courier::*which)() const) const {
        return (forward_ ? (*forward_.*which)() : 0) + (back_ ? (*back_.*which)() : 0);
    }

    bool at_limit() const { return progress_.done + (forward_ ? forward_->size() : 0) >= limit_; }

    // Once some have gone to the tail, the rest must follow them, or their keys would be out of order.
    bool has_enough() const {
        return (at_limit() && (options_.follow || !back_)) || (horizon_ && horizon_->all_counted());
    }

    void watch(const Tap::Status& status) {
        for (const auto& [first, last] : status.lost) {
            if (forward_) forward_->lose(first, last);
            if (back_) back_->lose(first, last);
        }
        if (!status.lost.empty() && progress_.seen > 0) {
            repeats_.link_lost();
            trouble({ErrorCode::unavailable, "the broker took its messages back, as after a lost connection"});
        }
        if (status.up) {
            linked_ = now();
        } else if (status.down && !status.down->retryable()) {
            fail(*status.down);
        } else if (now() >= linked_ + (options_.follow ? Duration{1s} : connection_.timeout())) {
            linked_ = now();
            if (status.down || !options_.follow) {
                trouble(status.down.value_or(Error{ErrorCode::timeout, "the broker did not answer a subscription"}));
            }
        }
    }

    void trouble(const Error& error) { outlasts(error) ? report(&error) : fail(error); }

    void fail(const Error& error) {
        if (!failure_) failure_ = error;
    }

    /// True if nothing was waiting, or only what came late.
    bool take_some(Tap::Status& status) {
        bool dry = true;
        for (int taken = 0; taken < turn; ++taken) {
            if (has_enough() || ending()) return false;
            if (pace_ > 0s && now() < next_start_) {
                wake_ = std::min(wake_, next_start_);
                return false;
            }
            auto one = tap_->next();
            if (!one) return dry;
            auto message = message_of(route_, std::move(*one));
            const bool marked = message.header(marks::sweep) == mark_;
            if (horizon_ && !horizon_->admits(message, marked)) {
                // All that it could hold up is later still.
                settle(message, Verb::keep);
            } else if (marked) {
                fail({ErrorCode::invalid_argument, "what it moves comes back to the same queue"});
                return false;
            } else {
                dry = false;
                take(std::move(message));
            }
        }
        wake_ = {};
        // A probe's answer does not stand while deliveries from before it are unread.
        status.backlog = driver::Backlog::some;
        return dry;
    }

    void take(Message message) {
        ++progress_.seen;
        const auto origin = chore_.origin.empty() ? std::nullopt : message.header(marks::origin);
        const bool foreign = origin.value_or(chore_.origin) != chore_.origin;
        if (foreign && !options_.force && capabilities_.limits_deliveries) return fail(wearing_out());
        if (at_limit() || foreign || !options_.filter.passes(message)) {
            leave(std::move(message));
            return;
        }
        // It makes up for a late wake-up, but not for a long pause.
        if (pace_ > 0s) next_start_ = std::max(next_start_, now() - 10ms) + pace_;
        if (forward_) {
            auto copy = chore_.copy(message, mark_);
            forward_->add(std::move(message), std::move(copy));
            return;
        }
        if (chore_.visit) chore_.visit(message);
        ++progress_.done;
        // Settling the last would only make room for more.
        if (!chore_.visit || !at_limit()) settle(message, chore_.visit ? Verb::keep : Verb::ack);
    }

    void leave(Message message) {
        if (chore_.visit || !native() || !capabilities_.reaches_one_group) {
            settle(message, Verb::keep);
            return;
        }
        // Kept here, it would hold up the commits or the key behind it.
        auto copy = swept_copy(message, mark_);
        send_back(route_.source(), std::move(message), std::move(copy));
    }

    void send_back(const Destination& to, Message original, driver::Batch copy) {
        if (!back_) {
            auto capabilities = capabilities_;
            capabilities.max_bytes = std::numeric_limits<std::size_t>::max();  // The broker has taken it once.
            back_.emplace(connection_, to, std::move(capabilities), alarm_, true);
        }
        back_->add(std::move(original), std::move(copy));
    }

    void collect() {
        for (auto* courier : {&forward_, &back_}) {
            if (!*courier) continue;
            std::vector<Courier::Parcel> finished;
            if (const auto error = (*courier)->collect(finished)) trouble(*error);
            if (!finished.empty()) heard_ = now();
            for (auto& parcel : finished) {
                if (!parcel.lost) finish(parcel, courier == &forward_);
            }
        }
    }

    void finish(Courier::Parcel& parcel, bool forward) {
        auto& message = parcel.original;
        if (!parcel.error) {
            settle(message, Verb::ack);
            if (forward && !(options_.follow && repeats_.acked_before(message))) ++progress_.done;
        } else if (!forward) {
            settle(message, Verb::keep);
        } else if (options_.follow) {
            // Left in its queue, it would come first at every start, and on some brokers hold up the rest.
            auto& dead_letters = route_.dead_letters();
            const auto error = parcel.error->with_context(fmt::format(
                "message {} becomes a dead letter in {}", quote(message.id()), quote(dead_letters.address().name)));
            report(&error);
            auto copy = rejected_copy(route_, message, parcel.error->what());
            send_back(dead_letters, std::move(message), std::move(copy));
        } else {
            // The fault is in the data, not in the caller's arguments.
            if (refused_++ == 0) {
                refusal_ =
                    Error{parcel.error->code() == ErrorCode::too_large ? ErrorCode::too_large : ErrorCode::unroutable,
                          fmt::format("message {}: {}", quote(message.id()), parcel.error->what())};
            }
            leave(std::move(message));
        }
    }

    void settle(const Message& message, Verb verb) {
        settlements_.push_back({Access::incoming(message).token, verb});
        ++(verb == Verb::ack ? acked_ : kept_);
    }

    void report(const Error* error) {
        reported_ = now();
        if (options_.progress) options_.progress(progress_, error);
    }

    const Route& route_;
    Connection& connection_;
    const Chore& chore_;
    const SweepOptions& options_;
    const std::string mark_ = random_name();
    const std::uint64_t limit_ = options_.count.value_or(std::numeric_limits<std::uint64_t>::max());
    const Duration pace_ = options_.rate.count ? options_.rate.per / *options_.rate.count : Duration{};

    Alarm alarm_;
    std::stop_callback<std::function<void()>> on_stop_{options_.stop, [this] { alarm_.ring(); }};
    driver::Capabilities capabilities_;
    std::optional<Horizon> horizon_;  // None under `follow`.
    std::optional<Tap> tap_;
    std::optional<Courier> forward_;
    std::optional<Courier> back_;  // To the tail of the queue, or under `follow` to its dead letters.

    std::vector<driver::Settlement> settlements_;
    SweepProgress progress_;
    Repeats repeats_;
    std::uint64_t acked_ = 0, kept_ = 0;
    std::optional<Error> failure_, refusal_;
    std::uint64_t refused_ = 0;
    Instant wake_{}, next_start_{}, reported_{};
    Instant linked_{};  // When the link was last up, or its absence was last told.
    Instant heard_{};   // When a receipt last came, or none was awaited.
};

}  // namespace

std::uint64_t sweep(const Route& route, const Chore& chore, const SweepOptions& options) {
    return Sweep{route, chore, options}.run();
}

void refuse_to_wear_out(const driver::Capabilities& capabilities) {
    if (capabilities.limits_deliveries) throw wearing_out();
}

}  // namespace millrace::detail
