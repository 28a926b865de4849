#pragma once

#include <millrace/options.hpp>

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <thread>

#include "exec/call.hpp"

namespace millrace::child {

class Stream;

/// What the copies of an Exec share: the command, and a stream for each slot. Any slot of any worker may use it.
class Runner {
public:
    Runner(Names command, ExecOptions options);
    Runner(const Runner&) = delete;
    Runner& operator=(const Runner&) = delete;
    ~Runner();

    /// Throws Error if the command cannot be run.
    void check() const;

    /// On a slot's thread, before its first message and after its last. Without them, a stream starts when it is
    /// first needed and lasts as long as this does.
    void open(std::string_view handle, int slot, const Report& report);
    void close(std::string_view handle, int slot);

    Outcome run(Context& context);
    Outcome run(BatchContext& batch);

private:
    /// A test harness runs every slot on one thread, and two workers have slots of the same number.
    using Seat = std::tuple<std::thread::id, int, std::string>;

    Stream& stream_for(std::string_view handle, int slot, const std::function<Report()>& report);

    const Names command_;
    const ExecOptions options_;
    std::atomic<bool> has_read_ = false;
    std::mutex mutex_;
    std::map<Seat, std::unique_ptr<Stream>, std::less<>> streams_;
};

}  // namespace millrace::child
