// Order by key, as far as the driver declares it.

#include <map>
#include <thread>

#include "fixture.hpp"

namespace conformance {
namespace {

using millrace::Message;
using millrace::Outcome;
using millrace::driver::Order;
using testing::ElementsAre;

class Keys : public OnBroker {
protected:
    static constexpr int keys = 6, each = 40;

    /// Each body is a number that counts up within its key.
    void publish() const {
        for (const auto& number : numbers(each)) {
            for (const auto& key : numbers(keys)) in_order.publish_async(number, {.key = key});
        }
        in_order.flush();
    }

    /// Fails every seventh message once.
    millrace::App ordered_app() {
        auto app = make_app();
        app.queue(in_order.name(), {.concurrency = 4, .ordered = true, .retry = {.backoff = 5ms}, .prefetch = 16});
        app.on(in_order.name(), [this](const Message& message) {
            std::this_thread::sleep_for(500us);
            if (message.payload<int>() % 7 == 3 && message.attempt() == 1) return Outcome::error("once");
            const std::scoped_lock lock{mutex_};
            auto& done = done_[std::string{message.key()}];
            // A repeat is allowed, where a log's partitions have moved.
            if (std::ranges::find(done, message.body()) != done.end()) return Outcome::ok();
            done.emplace_back(message.body());
            seen.add("");
            return Outcome::ok();
        });
        return app;
    }

    void expect_all_in_order() {
        seen.await(keys * each);
        const std::scoped_lock lock{mutex_};
        for (const auto& key : numbers(keys)) EXPECT_EQ(done_[key], numbers(each)) << "key " << key;
    }

    /// Where a broker has queues that keep no order, this suffix asks for one that does.
    const millrace::Queue in_order = broker.queue(capabilities().order == Order::none ? name + ".fifo" : name);
    const millrace::driver::Capabilities promised = capabilities_of({.name = in_order.name()});
    Seen seen;

private:
    std::mutex mutex_;
    std::map<std::string, Texts> done_;
};

TEST_F(Keys, StayInOrderThroughRetriesAndRestarts) {
    publish();
    auto app = ordered_app();
    for (const std::size_t count : {30, 100, keys * each}) {
        const auto worker = app.start();
        seen.await(count);
    }
    expect_all_in_order();
}

TEST_F(Keys, StayInOrderAcrossWorkersWhereThatIsPromised) {
    auto first = ordered_app();
    auto second = ordered_app();
    std::vector<millrace::Worker> workers;
    workers.push_back(first.start());
    if (promised.order >= Order::all_workers) workers.push_back(second.start());
    publish();
    seen.await(100);
    if (workers.size() > 1) workers.front() = first.start();
    expect_all_in_order();
}

TEST_F(Keys, AreRefusedWhereThereIsNoOrder) {
    auto app = make_app();
    app.queue(name, {.ordered = true});
    app.on(name, [](const Message&) {});
    EXPECT_EQ(app.run({.drain = true}), capabilities().order == Order::none ? 2 : 0);
}

TEST_F(Keys, CanBeBlockedOnlyWhereAMessageMayBeHeldWithoutEnd) {
    auto app = make_app();
    app.queue(in_order.name(), {.ordered = true, .on_failure = millrace::OnFailure::block_key});
    app.on(in_order.name(), [&](const Message& message) {
        seen.add(message.body());
        return message.body() == "a1" ? Outcome::reject("no") : Outcome::ok();
    });
    if (promised.max_hold != millrace::Duration::max()) {
        EXPECT_EQ(app.run({.drain = true}), 2);
        return;
    }
    for (const std::string body : {"a1", "a2", "b1"}) in_order.publish(body, {.key = body.substr(0, 1)});
    EXPECT_EQ(app.run({.drain = true}), 1);
    EXPECT_THAT(sorted(seen.now()), ElementsAre("a1", "b1"));
    EXPECT_THAT(left_in(in_order.name()), testing::IsSupersetOf({"a1", "a2"}));
}

}  // namespace
}  // namespace conformance
