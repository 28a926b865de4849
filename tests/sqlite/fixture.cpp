#include "sqlite/fixture.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <thread>

#include "drivers/sqlite/driver.hpp"
#include "storage/database.hpp"

namespace sqlite_test {

using millrace::driver::Token;

void await_true(const std::function<bool()>& condition) {
    for (const auto deadline = deadline_in(60s); !condition(); std::this_thread::sleep_for(1ms)) {
        if (std::chrono::steady_clock::now() > deadline) throw std::runtime_error{"it never happened"};
    }
}

Texts numbered(std::size_t count, std::size_t size) {
    Texts texts;
    for (std::size_t i = 0; i < count; ++i) {
        auto& text = texts.emplace_back(std::to_string(i));
        text.resize(std::max(size, text.size()), ' ');
    }
    return texts;
}

Texts bodies(const std::vector<Incoming>& items) {
    Texts texts;
    for (const auto& item : items) texts.emplace_back(item.record.body);
    return texts;
}

Counts depth(Driver& driver, const Address& address) {
    const auto counts = driver.depth(address, soon());
    return {counts.ready.value_or(-1), counts.in_flight.value_or(-1), counts.delayed.value_or(-1)};
}

std::vector<Error> send(Driver& driver, std::vector<Outgoing> messages, const Address& address,
                        millrace::Deadline deadline, Declare declare) {
    Failures failures;
    const auto producer = driver.produce(address, declare, failures);
    producer->send(messages, deadline);
    producer->close(millrace::never);
    EXPECT_EQ(failures.receipts(), messages.size());
    return failures.errors();
}

std::vector<Error> publish(Driver& driver, const Texts& texts, const Address& address, millrace::Deadline deadline,
                           Declare declare) {
    std::vector<Outgoing> messages;
    messages.reserve(texts.size());
    for (const auto& text : texts) messages.push_back({.record = {.body = text}});
    return send(driver, std::move(messages), address, deadline, declare);
}

Reader::Reader(Driver& driver, std::uint32_t window, const Address& address, Declare declare)
    : consumer_(driver.consume(address, declare, *this)) {
    consumer_->window({.messages = window, .bytes = std::size_t{1} << 30});
}

std::vector<Incoming> Reader::take(std::size_t count) {
    const auto lock = await([&] { return items_.size() >= count; });
    const auto end = items_.begin() + static_cast<std::ptrdiff_t>(count);
    std::vector<Incoming> items{items_.begin(), end};
    items_.erase(items_.begin(), end);
    return items;
}

std::vector<Incoming> Reader::take_all() {
    consumer_->probe(++asked_);
    const auto lock = await([&] { return answered_ == asked_; });
    std::vector<Incoming> items{items_.begin(), items_.end()};
    items_.clear();
    return items;
}

void Reader::settle(const std::vector<Incoming>& items, Verb verb) {
    std::vector<millrace::driver::Settlement> settlements;
    settlements.reserve(items.size());
    for (const auto& item : items) settlements.push_back({.token = item.token, .verb = verb});
    consumer_->settle(settlements);
}

void Reader::await_up() {
    await([&] { return up_; });
}

Error Reader::await_down() {
    const auto lock = await([&] { return !downs_.empty(); });
    return downs_.back();
}

std::pair<Token, Token> Reader::await_loss() {
    const auto lock = await([&] { return !losses_.empty(); });
    return losses_.back();
}

void Reader::link(const Error* down) noexcept {
    change([&] {
        up_ = down == nullptr;
        // A plain copy would share its text through a count in libstdc++, which ThreadSanitizer cannot see.
        if (down != nullptr) downs_.emplace_back(down->code(), down->what());
    });
}

void Reader::deliver(millrace::driver::Batch batch) noexcept {
    change([&] {
        items_.insert(items_.end(), batch.items.begin(), batch.items.end());
        batches_.push_back(std::move(batch));
    });
}

void Reader::lost(Token first, Token last) noexcept {
    change([&] { losses_.emplace_back(first, last); });
}

void Reader::probed(std::uint64_t ticket, millrace::driver::Backlog backlog) noexcept {
    change([&] {
        answered_ = ticket;
        backlog_ = backlog;
    });
}

std::unique_lock<std::mutex> Reader::await(const std::function<bool()>& condition) {
    std::unique_lock lock{mutex_};
    if (!changed_.wait_until(lock, soon(), condition)) {
        throw std::runtime_error{downs_.empty() ? "the consumer waited in vain" : downs_.back().what()};
    }
    return lock;
}

void Reader::change(const std::function<void()>& how) {
    const std::scoped_lock lock{mutex_};
    how();
    changed_.notify_all();
}

Child::Child(const std::function<void()>& work) : id_((static_cast<void>(std::fflush(nullptr)), ::fork())) {
    if (id_ < 0) throw std::runtime_error{"cannot fork"};
    if (id_ > 0) return;
    EXPECT_NO_THROW(work());
    std::_Exit(std::fflush(nullptr) != 0 || testing::Test::HasFailure() ? 1 : 0);
}

void Child::suspend() { ::kill(::getpid(), SIGSTOP); }

void Child::await_suspension() const {
    siginfo_t info{};
    ::waitid(P_PID, id_, &info, WSTOPPED | WEXITED | WNOWAIT);
    if (info.si_code != CLD_STOPPED) throw std::runtime_error{"the child ended"};
}

void Child::resume() const { ::kill(id_, SIGCONT); }

void Child::kill() {
    if (id_ == 0) return;
    ::kill(id_, SIGKILL);
    succeeds();
}

bool Child::succeeds() {
    int status = -1;
    ::waitpid(std::exchange(id_, 0), &status, 0);
    return status == 0;
}

Sqlite::Sqlite() {
    auto pattern = (std::filesystem::temp_directory_path() / "millrace-XXXXXX").string();
    if (::mkdtemp(pattern.data()) == nullptr) throw std::runtime_error{"cannot make a folder"};
    folder_ = pattern;
}

Sqlite::~Sqlite() {
    std::error_code ignored;
    std::filesystem::remove_all(folder_, ignored);
}

std::unique_ptr<Driver> Sqlite::open(const std::string& query) const {
    return millrace::sqlite::make_driver(millrace::Url::parse("sqlite:" + file().string() + query));
}

std::int64_t Sqlite::sql(const char* statement) const {
    return millrace::sqlite::Database{file()}.integer(statement).value_or(0);
}

}  // namespace sqlite_test
