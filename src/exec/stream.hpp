#pragma once

#include <atomic>
#include <memory>

#include "exec/session.hpp"

namespace millrace::child {

/// One slot's stream child, and those that replace it.
class Stream {
public:
    /// `has_read` is shared by the command's streams, and says that one of their children has read its input.
    Stream(const Names& command, std::atomic<bool>& has_read, std::string_view handle, int slot, Report report);

    /// Starts the first child, so that it is ready by the first message. If that fails, `ask` tries again.
    void start_early() noexcept;

    /// As on Session, but a line that a dying child is not to blame for goes to the next. Throws Error if no child
    /// can be started.
    Answer ask(const Call& call, std::string_view line, std::size_t members, std::string_view id, Context* later);

private:
    void start();
    bool replace(const Call& call, const Session::End& end);

    const Names& command_;
    std::atomic<bool>& has_read_;
    std::vector<std::string> variables_;
    Report report_;
    std::optional<Session> session_;
    int barren_ = 0;        // Children in a row that have answered nothing.
    bool careful_ = false;  // A child has been out of step, so no line is sent ahead any more.
};

}  // namespace millrace::child
