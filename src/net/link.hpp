#pragma once

#include <millrace/url.hpp>

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "net/backoff.hpp"
#include "net/hurry.hpp"
#include "net/loop.hpp"
#include "net/protocol.hpp"
#include "net/stream.hpp"

namespace millrace::net {

/// Where links connect. Those that share one must share a loop.
struct Broker {
    /// Reads the hosts (localhost if there are none), `ca_file`, `cert_file` and `key_file`. Throws Error.
    Broker(const Url& url, std::uint16_t default_port, bool secure);

    struct Host {
        std::string name;
        std::uint16_t port;
    };

    std::vector<Host> hosts;
    std::optional<Tls> tls;
    std::size_t preferred = 0;  ///< The host that last took a login.
    bool reached = false;
};

/// Keeps a Protocol connected for as long as it wants to be: tries the hosts in turn, and backs off between passes.
/// It is made and destroyed on the loop's thread, and only `wake` may be called from another.
class Link {
public:
    Link(Loop& loop, Broker& broker, Protocol& protocol);

    /// Asks for a step. While the link is paced, one that is in no hurry waits for the next and costs no system call.
    void wake(Hurry hurry);

private:
    enum class Phase : std::uint8_t { idle, connecting, securing, logging_in, up };
    enum class Input : bool { leave, read };

    void turn(Input input);
    void converse(Input input, Instant now);
    void dial(Instant now);
    void connected(std::error_code status);
    void read(Instant now);
    void write();
    void set_pace(Duration pace, Instant now);
    void fail(const Error& cause, Instant now);

    Loop& loop_;
    Broker& broker_;
    Protocol& protocol_;
    Timer timer_;
    Backoff backoff_;
    std::unique_ptr<Socket> socket_;
    std::unique_ptr<Stream> stream_;

    Phase phase_ = Phase::idle;
    Instant since_{};   ///< When the attempt began, or the login worked.
    Instant redial_{};  ///< The end of the backoff.
    std::size_t host_ = 0;
    std::size_t failures_ = 0;      ///< In this pass over the hosts.
    std::optional<Error> verdict_;  ///< The failure of this pass that says most.

    std::vector<char> input_;
    std::size_t unused_ = 0;  ///< Bytes at the front of `input_`.
    std::string sending_;
    std::size_t sent_ = 0;

    std::atomic<bool> woken_ = false, paced_ = false;
    std::shared_ptr<Link*> self_ = std::make_shared<Link*>(this);  ///< Posted tasks hold it weakly.
};

}  // namespace millrace::net
