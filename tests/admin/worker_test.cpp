// The admin endpoints of a worker that runs beside other code, on a broker whose faults the test controls.

#include <millrace/driver.hpp>
#include <millrace/millrace.hpp>

#include <arpa/inet.h>
#include <gmock/gmock.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdio>
#include <thread>

namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::Not;
namespace driver = millrace::driver;

bool eventually(const std::function<bool()>& condition) {
    const auto deadline = std::chrono::steady_clock::now() + 30s;
    while (!condition()) {
        if (std::chrono::steady_clock::now() > deadline) return false;
        std::this_thread::sleep_for(2ms);
    }
    return true;
}

/// The whole response, or nothing if the port is closed.
std::string get(const std::string& url, const std::string& path) {
    sockaddr_in address{};
    address.sin_family = AF_INET;
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    address.sin_port = htons(static_cast<std::uint16_t>(std::stoi(url.substr(url.rfind(':') + 1))));
    const int client = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    const auto request = "GET " + path + " HTTP/1.0\r\n\r\n";
    std::string response;
    if (connect(client, reinterpret_cast<sockaddr*>(&address), sizeof address) == 0 &&
        send(client, request.data(), request.size(), MSG_NOSIGNAL) > 0) {
        std::array<char, 4096> part{};
        for (ssize_t size = 0; (size = read(client, part.data(), part.size())) > 0;) response.append(part.data(), size);
    }
    close(client);
    return response;
}

struct Faults {
    std::atomic<int> counts = 0;
    std::atomic<bool> counting_hangs = false;
    std::atomic<driver::Inbox*> inbox = nullptr;
};

class Faulty final : public driver::Driver {
public:
    Faulty(const std::string& name, Faults& faults)
        : memory_(driver::open(millrace::Url::parse("memory:" + name))), faults_(faults) {}

    driver::Capabilities prepare(const driver::Address& address, driver::Declare declare,
                                 millrace::Deadline deadline) override {
        return memory_->prepare(address, declare, deadline);
    }

    std::unique_ptr<driver::Consumer> consume(const driver::Address& address, driver::Declare declare,
                                              driver::Inbox& inbox) override {
        faults_.inbox = &inbox;
        return memory_->consume(address, declare, inbox);
    }

    std::unique_ptr<driver::Producer> produce(const driver::Address& address, driver::Declare declare,
                                              driver::Outbox& outbox) override {
        return memory_->produce(address, declare, outbox);
    }

    driver::Depth depth(const driver::Address& address, millrace::Deadline deadline) override {
        ++faults_.counts;
        faults_.counting_hangs.wait(true);
        return memory_->depth(address, deadline);
    }

private:
    std::unique_ptr<driver::Driver> memory_;
    Faults& faults_;
};

class Admin : public testing::Test {
protected:
    Admin() {
        app.logger([](const millrace::LogRecord&) {});
    }

    std::string faulty_url() {
        static int made = 0;
        const auto scheme = "faulty" + std::to_string(++made);
        driver::add(scheme, [this, scheme](const millrace::Url&) { return std::make_unique<Faulty>(scheme, faults); });
        return scheme + ':';
    }

    millrace::Queue add(const std::string& name, const std::string& destination = "orders") {
        auto queue = app.queue(name, {.destination = destination});
        app.on(name, [](const std::string&) {});
        return queue;
    }

    Faults faults;
    millrace::App app{{.url = faulty_url()}};
};

TEST_F(Admin, PromtoolAcceptsAnyHandleName) {
    const auto queue = add(R"(say "hi" \n {a="b"}, #1)", "one");
    add("naïve 注文", "two");
    const auto worker = app.start({.admin = "0"});
    queue.publish("x");
    ASSERT_TRUE(eventually(
        [&] { return std::ranges::count(worker.health().handles, 1U, &millrace::HandleHealth::handled) == 1; }));

    const auto response = get(worker.admin_url(), "/metrics");
    const auto text = response.substr(response.find("\r\n\r\n") + 4);
    EXPECT_THAT(text, HasSubstr(R"(millrace_handled_total{handle="say \"hi\" \\n {a=\"b\"}, #1"} 1)"));
    EXPECT_THAT(text, HasSubstr(R"(millrace_handler_seconds_bucket{handle="naïve 注文",le="+Inf"} 0)"));
    auto* promtool = popen("'" MILLRACE_PROMTOOL "' check metrics", "w");
    ASSERT_NE(promtool, nullptr);
    EXPECT_GE(std::fputs(text.c_str(), promtool), 0);
    EXPECT_EQ(pclose(promtool), 0);
}

TEST_F(Admin, TheBrokerIsCountedOnlyOnceSomeoneScrapes) {
    const auto orders = add("orders");
    auto worker = app.start({.admin = "0"});
    worker.pause("orders");
    orders.publish("later", {.delay = 1h});
    EXPECT_THAT(get(worker.admin_url(), "/readyz"), HasSubstr(" 200 "));
    EXPECT_EQ(faults.counts, 0);
    EXPECT_TRUE(eventually([&] {
        return get(worker.admin_url(), "/metrics").find(R"(millrace_delayed{handle="orders"} 1)") != std::string::npos;
    }));
}

TEST_F(Admin, ACountThatHangsDelaysNoScrapeProbeOrStop) {
    add("orders");
    faults.counting_hangs = true;
    auto worker = app.start({.admin = "0"});
    get(worker.admin_url(), "/metrics");
    EXPECT_TRUE(eventually([&] { return faults.counts == 1; }));

    EXPECT_THAT(get(worker.admin_url(), "/metrics"), testing::AllOf(HasSubstr(" 200 "), Not(HasSubstr("backlog{"))));
    EXPECT_THAT(get(worker.admin_url(), "/livez"), HasSubstr(" 200 "));
    worker.stop();
    EXPECT_EQ(worker.wait(), 0);
    faults.counting_hangs = false;
    faults.counting_hangs.notify_all();
}

TEST_F(Admin, ReadinessFollowsAnOutageAndLivenessDoesNot) {
    add("orders");
    const auto worker = app.start({.admin = "0"});
    const millrace::Error down{millrace::ErrorCode::unavailable, "the link broke"};
    faults.inbox.load()->link(&down);
    EXPECT_THAT(get(worker.admin_url(), "/readyz"), HasSubstr(" 503 "));
    EXPECT_THAT(get(worker.admin_url(), "/livez"), HasSubstr(" 200 "));
    faults.inbox.load()->link(nullptr);
    EXPECT_THAT(get(worker.admin_url(), "/readyz"), HasSubstr(" 200 "));
}

using Stall = Admin;  // It takes ten seconds to be called one.

TEST_F(Stall, OfTheSupervisorFailsLivenessUntilItEnds) {
    std::atomic<bool> blocked = false;
    app.logger([&](const millrace::LogRecord&) { blocked.wait(true); });
    add("orders");
    const auto worker = app.start({.admin = "0"});
    const auto says = [&](const char* text) { return get(worker.admin_url(), "/livez").ends_with(text); };
    EXPECT_TRUE(says("ok\n"));
    blocked = true;
    const millrace::Error down{millrace::ErrorCode::unavailable, "something to log"};
    faults.inbox.load()->link(&down);
    EXPECT_TRUE(eventually([&] { return says("stalled; see its log\n"); }));
    blocked = false;
    blocked.notify_all();
    EXPECT_TRUE(eventually([&] { return says("ok\n"); }));
}

TEST_F(Admin, ThePortIsFreeOnceTheWorkerHasGone) {
    add("orders");
    const auto url = app.start({.admin = "0"}).admin_url();
    EXPECT_EQ(get(url, "/livez"), "");
    EXPECT_EQ(app.start({.admin = url.substr(url.rfind(':'))}).admin_url(), url);
    EXPECT_EQ(app.start().admin_url(), "");
}

}  // namespace
