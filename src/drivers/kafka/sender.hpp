#pragma once

#include <millrace/driver.hpp>

#include <condition_variable>
#include <map>
#include <mutex>
#include <thread>

#include "drivers/kafka/admin.hpp"
#include "drivers/kafka/pipe.hpp"

namespace millrace::kafka {

/// Publishes for all of a driver's producers. They only copy their messages, and one thread gives those to librdkafka
/// and takes its reports, so what librdkafka allocates for a message is freed by the thread that allocated it.
class Sender {
public:
    Sender(const Settings& settings, Admin& admin);

    std::unique_ptr<driver::Producer> produce(const driver::Address& address, driver::Declare declare,
                                              driver::Outbox& outbox);

private:
    struct Lane;
    class Producer;

    void stage(const std::shared_ptr<Lane>& lane, std::span<const driver::Outgoing> messages, Deadline deadline);
    void close(const std::shared_ptr<Lane>& lane, Deadline deadline);

    // The rest run on the thread.
    void run(const std::stop_token& stop);
    bool collect(std::vector<std::shared_ptr<Lane>>& lanes);
    Instant advance(const std::shared_ptr<Lane>& lane, Instant now, const std::stop_token& stop);
    void check_topic(const std::shared_ptr<Lane>& lane, const std::stop_token& stop);
    void tell(Lane& lane);

    const Settings& settings_;
    Admin& admin_;
    const std::size_t batch_bytes_;
    Bell bell_;

    std::mutex mutex_;  // Guards the next three, and a part of each lane.
    std::condition_variable answered_;
    std::vector<std::shared_ptr<Lane>> lanes_;
    bool coming_ = false;  // The thread will look for new messages soon without being rung.

    // By the size of their batches. Nearly always there is one, but a batch must fit within its topic's limit.
    std::map<std::size_t, std::shared_ptr<Pipe>> pipes_;
    Background background_;
    std::jthread thread_;
};

}  // namespace millrace::kafka
