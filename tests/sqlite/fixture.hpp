#pragma once

#include <millrace/driver.hpp>

#include <gmock/gmock.h>
#include <sys/mman.h>
#include <sys/types.h>

#include <atomic>
#include <condition_variable>
#include <deque>
#include <filesystem>
#include <functional>
#include <mutex>

#include "core/clock.hpp"

namespace sqlite_test {

using namespace std::chrono_literals;
using millrace::deadline_in;
using millrace::Error;
using millrace::ErrorCode;
using millrace::driver::Address;
using millrace::driver::Declare;
using millrace::driver::Driver;
using millrace::driver::Incoming;
using millrace::driver::Outgoing;
using Verb = millrace::driver::Settlement::Verb;
using Texts = std::vector<std::string>;
using Counts = std::vector<std::uint64_t>;

inline millrace::Deadline soon() { return deadline_in(30s); }

inline Address jobs() { return {.name = "jobs"}; }
inline Address topic() { return {.kind = Address::Kind::topic, .name = "users"}; }

inline Address group(std::string name, Texts bindings = {}) {
    return {.kind = Address::Kind::group, .name = "users", .group = std::move(name), .bindings = std::move(bindings)};
}

/// "0", "1" and so on, padded with spaces to `size`.
Texts numbered(std::size_t count, std::size_t size = 0);

Texts bodies(const std::vector<Incoming>& items);

/// Ready, in flight and delayed.
Counts depth(Driver& driver, const Address& address = jobs());

/// Read it once its producer has closed.
class Failures final : public millrace::driver::Outbox {
public:
    void confirmed(std::span<const millrace::driver::Receipt> receipts) noexcept override {
        for (const auto& receipt : receipts) {
            tickets_.push_back(receipt.ticket);
            if (receipt.error != nullptr) errors_.push_back(*receipt.error);
        }
    }

    std::size_t receipts() const { return tickets_.size(); }
    const std::vector<Error>& errors() const { return errors_; }

private:
    std::vector<std::uint64_t> tickets_;
    std::vector<Error> errors_;
};

/// Sends and waits for every receipt. Gives the failures.
std::vector<Error> send(Driver& driver, std::vector<Outgoing> messages, const Address& address = jobs(),
                        millrace::Deadline deadline = soon(), Declare declare = Declare::yes);
std::vector<Error> publish(Driver& driver, const Texts& texts, const Address& address = jobs(),
                           millrace::Deadline deadline = soon(), Declare declare = Declare::yes);

/// A consumer with its inbox. Its waits throw if they take too long.
class Reader final : public millrace::driver::Inbox {
public:
    Reader(Driver& driver, std::uint32_t window, const Address& address = jobs(), Declare declare = Declare::yes);

    millrace::driver::Consumer* operator->() const { return consumer_.get(); }

    std::vector<Incoming> take(std::size_t count);

    /// All that has come once the driver has caught up.
    std::vector<Incoming> take_all();

    /// The answer to the last `take_all`'s probe.
    millrace::driver::Backlog backlog() const { return backlog_; }

    void settle(const std::vector<Incoming>& items, Verb verb = Verb::ack);
    void await_up();
    Error await_down();
    std::pair<millrace::driver::Token, millrace::driver::Token> await_loss();

    void link(const Error* down) noexcept override;
    void deliver(millrace::driver::Batch batch) noexcept override;
    void lost(millrace::driver::Token first, millrace::driver::Token last) noexcept override;
    void probed(std::uint64_t ticket, millrace::driver::Backlog backlog) noexcept override;

private:
    std::unique_lock<std::mutex> await(const std::function<bool()>& condition);
    void change(const std::function<void()>& how);

    std::mutex mutex_;
    std::condition_variable changed_;
    std::vector<millrace::driver::Batch> batches_;
    std::deque<Incoming> items_;
    std::vector<Error> downs_;
    std::vector<std::pair<millrace::driver::Token, millrace::driver::Token>> losses_;
    bool up_ = false;
    std::uint64_t asked_ = 0;
    std::uint64_t answered_ = 0;
    millrace::driver::Backlog backlog_{};
    std::unique_ptr<millrace::driver::Consumer> consumer_;
};

/// Another process, killed if it outlives this object. Start it while no driver is open: neither threads nor SQLite's
/// connections survive a fork.
class Child {
public:
    /// It exits with 0 unless `work` throws or fails an expectation.
    explicit Child(const std::function<void()>& work);
    Child(const Child&) = delete;
    Child& operator=(const Child&) = delete;
    ~Child() { kill(); }

    /// For `work`: suspends the process until `resume`.
    static void suspend();

    void await_suspension() const;
    void resume() const;
    void kill();
    bool succeeds();

private:
    pid_t id_;
};

/// A zeroed value that children share with their parent.
template <class Value>
class Shared {
public:
    Shared() {
        void* memory = ::mmap(nullptr, sizeof(Value), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
        if (memory == MAP_FAILED) throw std::bad_alloc{};
        value_ = std::construct_at(static_cast<Value*>(memory));
    }
    Shared(const Shared&) = delete;
    Shared& operator=(const Shared&) = delete;
    ~Shared() { ::munmap(value_, sizeof(Value)); }

    Value& operator*() const { return *value_; }
    Value* operator->() const { return value_; }

private:
    Value* value_ = nullptr;
};

/// Waits for what another process does, and throws if that takes too long.
void await_true(const std::function<bool()>& condition);

/// Gives each test an empty folder.
class Sqlite : public testing::Test {
public:
    Sqlite();
    ~Sqlite() override;

protected:
    const std::filesystem::path& folder() const { return folder_; }
    std::filesystem::path file() const { return folder_ / "jobs.db"; }
    std::unique_ptr<Driver> open(const std::string& query = "") const;

    /// Runs one statement as another program would, and gives its first value.
    std::int64_t sql(const char* statement) const;

private:
    std::filesystem::path folder_;
};

}  // namespace sqlite_test
