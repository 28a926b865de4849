#pragma once

#include <millrace/export.hpp>
#include <millrace/handle.hpp>
#include <millrace/text.hpp>

#include <memory>
#include <string>
#include <vector>

namespace millrace {

struct ConsoleOptions {
    Text listen = "0";   ///< `HOST:PORT`, or a port on loopback. Default: any port that is free.
    bool force = false;  ///< Read dead letters even where looking counts toward a delivery limit of the broker's.
};

/// A web page that charts some queues, and searches, replays and purges their dead letters. It is served from threads
/// of its own. Destroying it ends any replay or purge early, with nothing lost, and in an outage may
/// wait up to the URL's `publish_timeout`.
class MILLRACE_API Console {
public:
    /// Throws Error if it cannot listen, or for a topic that has no group. It asks no broker until the page is open.
    explicit Console(const std::vector<Handle>& handles, const ConsoleOptions& options = {});
    ~Console();

    /// The page's address. It holds a secret token: whoever has it can read and purge the dead letters.
    std::string url() const;

private:
    class State;
    std::unique_ptr<State> state_;
};

}  // namespace millrace
