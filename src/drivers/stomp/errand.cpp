#include "drivers/stomp/errand.hpp"

#include "drivers/stomp/session.hpp"

namespace millrace::stomp {
namespace {

/// The default of a destination policy's `maxBrowsePageSize`.
constexpr std::uint64_t browse_limit = 400;

}  // namespace

void put_marker_request(std::string& out, std::string_view id, const Destination& destination) {
    // A browser that matches nothing gets only its end. A topic cannot be browsed, and dispatches as it is sent to.
    const auto queue = destination.is_subscription() ? "/temp-queue/millrace" : destination.path();
    put_frame(out, "SUBSCRIBE", {{"id", id}, {"destination", queue}, {"browser", "true"}, {"selector", "FALSE"}});
}

void put_subscription(std::string& out, std::string_view id, const Destination& destination, std::size_t prefetch,
                      Manner manner) {
    put_frame(out, "SUBSCRIBE",
              {{"id", id},
               {"destination", destination.path()},
               {"ack", manner == Manner::cumulative ? "client" : "client-individual"},
               {"activemq.prefetchSize", std::to_string(prefetch)},
               {"activemq.exclusive", manner == Manner::exclusive ? "true" : ""},
               {"activemq.priority", manner == Manner::yielding ? "-1" : ""},
               {"activemq.subscriptionName", destination.kind == Destination::Kind::durable ? "millrace" : ""}});
}

Creation::Creation(std::string& out, const Destination& destination) {
    if (destination.is_subscription()) put_subscription(out, "made", destination, 0);
    put_marker_request(out, "marker", destination);
}

void Creation::hear(const Frame& frame) {
    if (frame.command == "ERROR") throw error_of(frame);
    done_ = frame.field("subscription") == "marker";
}

Count::Count(std::string& out, const Destination& queue) {
    // Nothing is acked, so the prefetch bounds what is sent.
    put_frame(out, "SUBSCRIBE",
              {{"id", "count"},
               {"destination", queue.path()},
               {"browser", "true"},
               {"ack", "client-individual"},
               {"activemq.prefetchSize", std::to_string(browse_limit)}});
}

void Count::hear(const Frame& frame) {
    if (frame.command == "ERROR") throw error_of(frame);
    done_ = frame.field("ack").empty() || ++seen_ == browse_limit;
}

std::optional<std::uint64_t> Count::messages() const {
    return seen_ < browse_limit ? std::optional{seen_} : std::nullopt;
}

SchedulerCheck::SchedulerCheck(std::string& out) : out_(out) {
    put_frame(out_, "BEGIN", {{"transaction", "check"}});
    offer("delayed", "1");
}

void SchedulerCheck::offer(std::string_view receipt, std::string_view delay) {
    put_frame(out_, "SEND",
              {{"destination", "/remote-temp-queue/millrace-checks-for-a-scheduler"},
               {"transaction", "check"},
               {"AMQ_SCHEDULED_DELAY", delay},
               {"receipt", receipt}});
}

void SchedulerCheck::hear(const Frame& frame) {
    const auto receipt = frame.field("receipt-id");
    const bool taken = frame.command == "RECEIPT";
    if (receipt == "delayed" && taken) {
        // A broker can be set to make any queue, and then it takes a message with no delay too.
        took_delayed_ = true;
        offer("plain", "");
    } else if (receipt == "delayed" || receipt == "plain") {
        took_plain_ = taken;
        // The ABORT of a broker that is stopping fails too, so its refusals are not taken for an answer.
        put_frame(out_, "ABORT", {{"transaction", "check"}, {"receipt", "aborted"}});
    } else if (taken) {
        done_ = true;
    } else {
        throw error_of(frame);
    }
}

}  // namespace millrace::stomp
