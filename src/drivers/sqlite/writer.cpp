#include "drivers/sqlite/writer.hpp"

#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <utility>

namespace millrace::sqlite {
namespace {

using namespace std::chrono_literals;

Instant now() { return std::chrono::steady_clock::now(); }

template <class Work>
std::optional<Error> attempt(const Settings& settings, const Work& work) {
    try {
        work();
        return std::nullopt;
    } catch (const Error& error) {
        return error;
    } catch (const std::exception& error) {
        return file_error(ErrorCode::unavailable, settings.path, error.what());
    }
}

std::unique_ptr<Descriptor> watch(const std::string& path) {
    constexpr std::string_view what = "it cannot be watched; see the limits in /proc/sys/fs/inotify";
    auto watcher = std::make_unique<Descriptor>(::inotify_init1(IN_NONBLOCK | IN_CLOEXEC), path, what);
    if (::inotify_add_watch(watcher->get(), path.c_str(), IN_ATTRIB) < 0) throw os_error(errno, path, what);
    return watcher;
}

timespec time_until(Instant instant) {
    const auto start = now();
    const Duration left = std::max(instant, start) - start;
    return {.tv_sec = left / 1s, .tv_nsec = (left % 1s).count()};
}

}  // namespace

void Backoff::fail() {
    const auto time = now();
    since_ = std::min(since_, time);
    until_ = time + std::clamp<Duration>((time - since_) / 8, 1ms, 100ms);
}

Writer::Writer(Settings settings)
    : settings_(std::move(settings)),
      alarm_(::eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC), settings_.path, "no descriptor is to be had"),
      thread_([this] { run(); }) {}

Writer::~Writer() {
    {
        const std::scoped_lock lock{mutex_};
        stopping_ = true;
    }
    wake();
    thread_.join();
}

void Writer::join(std::shared_ptr<Party> party) {
    {
        const std::scoped_lock lock{mutex_};
        joining_.push_back(std::move(party));
    }
    wake();
}

void Writer::wake() {
    if (!woken_.load() && !woken_.exchange(true)) ::eventfd_write(alarm_.get(), 1);
}

void Writer::run() {
    ::pthread_setname_np(::pthread_self(), "millrace-sqlite");
    Parties wanting;
    for (bool last_round = false; !last_round;) {
        const bool rung = wait();
        {
            const std::scoped_lock lock{mutex_};
            parties_.insert(parties_.end(), joining_.begin(), joining_.end());
            joining_.clear();
            last_round = stopping_;
        }
        tick();
        const Cue cue{.now = now(), .rung = rung, .tick = std::exchange(ticked_, false)};
        wanting.clear();
        for (const auto& party : parties_) {
            if (party->gather(cue)) wanting.push_back(party.get());
        }
        if (!wanting.empty()) serve(wanting);
        std::erase_if(parties_, [&](const auto& party) { return party->retire(store_ ? &store_->locks() : nullptr); });
    }
}

// Says whether the doorbell rang.
bool Writer::wait() {
    auto until = ticked_ ? now() : next_tick_;
    for (const auto& party : parties_) until = std::min(until, party->wake_at());
    const auto timeout = time_until(until);
    std::array<pollfd, 2> events{{{.fd = alarm_.get(), .events = POLLIN, .revents = 0},
                                  {.fd = doorbell_ ? doorbell_->get() : -1, .events = POLLIN, .revents = 0}}};
    ::ppoll(events.data(), events.size(), until == never ? nullptr : &timeout, nullptr);
    if (events[0].revents != 0) {
        alarm_.drain();
        woken_ = false;
    }
    if (events[1].revents != 0) doorbell_->drain();
    return events[1].revents != 0;
}

// Ticks that were missed are not made up for. A lease is a number of ticks, so it stands still while this thread does.
void Writer::tick() {
    if (now() < next_tick_) return;
    next_tick_ = now() + tick_interval;
    ticked_ = true;
    for (const auto& party : parties_) party->beat(store_->locks());
}

// The writer is inside `serve`, so `parties_` stands still.
void Writer::overdue() {
    const std::scoped_lock lock{mutex_};
    for (const auto& party : parties_) party->overdue();
    for (const auto& party : joining_) party->overdue();
}

void Writer::serve(const Parties& parties) {
    const Watchdog::Watch watched{watchdog_};
    Parties writers;
    if (const auto error = attempt(settings_, [&] { writers = look(parties); })) {
        for (auto* party : parties) party->failed(*error);
    }
    if (writers.empty()) return;
    const auto shared = transact(writers);
    // One party's trouble must not hold up the rest: on a full disk, acks may fit where sends do not.
    const bool separately = shared && shared->code() != ErrorCode::timeout && writers.size() > 1;
    for (auto* party : writers) {
        const auto error = separately ? transact({party}) : shared;
        if (!error) {
            party->done();
        } else {
            party->failed(shared->may_arrive() ? error->with_unknown_outcome() : *error);
        }
    }
}

// Ends the turns that need no write, and gives the rest. If it throws, it has ended none.
Writer::Parties Writer::look(const Parties& parties) {
    if (!store_) {
        const bool creates =
            std::ranges::any_of(parties, [](auto* party) { return party->declares() == driver::Declare::yes; });
        store_ = std::make_unique<Store>(settings_, driver::Declare{creates});
    }
    // Watch before looking, or a message sent between the two would wait for the next tick.
    const bool listening = std::ranges::any_of(parties, &Party::listens);
    const auto deaf = attempt(settings_, [&] {
        if (!listening || doorbell_) return;
        doorbell_ = watch(store_->locks().path());
        next_tick_ = now() + tick_interval;
    });
    Parties writers;
    const Store::Reading reading{*store_};
    for (auto* party : parties) {
        bool writes = false;
        const auto error = deaf && party->listens() ? deaf : attempt(settings_, [&] { writes = party->look(*store_); });
        if (error) {
            party->failed(*error);
        } else if (writes) {
            writers.push_back(party);
        } else {
            party->done();
        }
    }
    return writers;
}

std::optional<Error> Writer::transact(const Parties& parties) {
    return attempt(settings_, [&] {
        Store::Writing writing{*store_};
        for (auto* party : parties) party->write(*store_);
        writing.commit();
        // However long the disk took, our pulse is fresh before anyone else gets the turn that an eviction needs.
        tick();
    });
}

}  // namespace millrace::sqlite
