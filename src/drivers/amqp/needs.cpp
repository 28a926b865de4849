#include "drivers/amqp/needs.hpp"

#include "core/text.hpp"

namespace millrace::amqp {
namespace {

using Kind = driver::Address::Kind;

}  // namespace

std::vector<driver::Need> needs_of(const Settings& settings, const driver::Address& address, driver::Use use) {
    const bool publishes = use == driver::Use::publish;
    const auto exchange = "exchange " + quote(address.name);
    const auto queue = "queue " + quote(settings.queue_of(address));
    const auto* on_queue = publishes ? "" : "read";

    std::vector<driver::Need> needs;
    if (address.kind == Kind::replies) {
        const auto queues = "exclusive queues " + quote(std::string{reply_queue_prefix} + '*');
        if (!publishes) needs.push_back({queues, "configure, read", ""});
    } else if (address.kind == Kind::topic) {
        needs.push_back({exchange, "write", "configure"});
    } else if (address.kind != Kind::group) {
        needs.push_back({queue, on_queue, "configure"});
    } else if (address.ephemeral) {
        needs.push_back({exchange, "read", "configure"});
        needs.push_back({"exclusive " + queue, "configure, write, read", ""});
    } else if (settings.lends_queue_to(address) && address.bindings.empty()) {
        needs.push_back({queue, on_queue, ""});
    } else {
        // A binding reads from its exchange and writes to its queue.
        needs.push_back({exchange, "", "configure, read"});
        needs.push_back({queue, on_queue, settings.lends_queue_to(address) ? "write" : "configure, write"});
    }
    if (!publishes) return needs;
    if (address.kind != Kind::topic) needs.push_back({R"(exchange "amq.default")", "write", ""});
    if (!address.dead_letters && address.kind != Kind::replies) {
        needs.push_back({R"(exchanges and queues "millrace.delay.*", for delays)", "write", "configure, write, read"});
    }
    return needs;
}

}  // namespace millrace::amqp
