#include "admin/metrics.hpp"

#include <millrace/json.hpp>

#include <prometheus/text_serializer.h>

#include <limits>

#include "core/text.hpp"

namespace millrace::admin {
namespace {

using prometheus::MetricType;

double in_seconds(Duration time) { return std::chrono::duration<double>{time}.count(); }

/// Gathers the samples of one handle after another into families.
class Families {
public:
    void begin_handle(const std::string& name) {
        handle_ = legible(name);
        next_ = 0;
    }

    void counter(const char* name, std::uint64_t value, const char* help) {
        add(family(name, MetricType::Counter, help)).counter.value = static_cast<double>(value);
    }

    /// What is not known has no sample, since any number would be a lie.
    void gauge(const char* name, std::optional<double> value, const char* help) {
        auto& gauges = family(name, MetricType::Gauge, help);
        if (value) add(gauges).gauge.value = *value;
    }

    void histogram(const char* name, const Histogram& spans, const char* help) {
        auto& histogram = add(family(name, MetricType::Histogram, help)).histogram;
        histogram.sample_sum = spans.seconds;
        for (std::size_t i = 0; i < spans.counts.size(); ++i) {
            const bool last = i == Histogram::bounds.size();
            histogram.sample_count += spans.counts[i];
            histogram.bucket.push_back({histogram.sample_count, last ? std::numeric_limits<double>::infinity()
                                                                     : in_seconds(Histogram::bounds[i])});
        }
    }

    std::string text() const { return prometheus::TextSerializer{}.Serialize(families_); }

private:
    /// Every handle names the same families in the same order.
    prometheus::MetricFamily& family(const char* name, MetricType type, const char* help) {
        if (next_ == families_.size()) families_.push_back({name, help, type, {}});
        return families_[next_++];
    }

    prometheus::ClientMetric& add(prometheus::MetricFamily& family) const {
        auto& sample = family.metric.emplace_back();
        sample.label.push_back({"handle", handle_});
        return sample;
    }

    std::vector<prometheus::MetricFamily> families_;
    std::string handle_;
    std::size_t next_ = 0;
};

void add_health(Families& out, const HandleHealth& handle) {
    out.counter("millrace_handled_total", handle.handled, "Messages that were handled and acked.");
    out.counter("millrace_failed_total", handle.failed, "Attempts in which a handler failed.");
    out.counter("millrace_retried_total", handle.retried, "Messages that were set to be tried again.");
    out.counter("millrace_dead_lettered_total", handle.dead_lettered, "Messages that became dead letters.");
    out.counter("millrace_reconnects_total", handle.reconnects, "Times that the broker was lost and found again.");
    out.gauge("millrace_in_flight", handle.in_flight, "Messages that this worker has fetched and not settled.");
    out.gauge("millrace_slots", handle.slots, "Threads that run handlers.");
    out.gauge("millrace_busy_slots", handle.busy_slots, "Threads that are in a handler.");
    out.gauge("millrace_blocked_keys", handle.blocked_keys, "Keys that are held back after a failure.");
    out.gauge("millrace_connected", handle.connected, "1 while the handle has its broker.");
    out.gauge("millrace_paused", handle.paused, "1 while the handle is paused.");
    out.gauge("millrace_unavailable", handle.unavailable, "1 while a handler says that what it needs is down.");
    out.gauge("millrace_stuck", handle.stuck, "1 while a handler is past its timeout.");
    out.histogram("millrace_handler_seconds", handle.handler_time, "How long attempts took.");
    out.histogram("millrace_message_age_seconds", handle.message_age,
                  "How long messages waited, from when they were published or due until their attempt.");
}

void add_count(Families& out, const Count& count, Instant now) {
    std::optional<double> age;
    if (count.time && count.error.empty()) age = in_seconds(now - *count.time);
    out.gauge("millrace_backlog", count.stats.ready, "Messages that are ready on the broker; on Kafka, the lag.");
    out.gauge("millrace_delayed", count.stats.delayed, "Messages on the broker that are not yet due.");
    out.gauge("millrace_dead_letters", count.stats.dead, "Messages in the dead-letter queue.");
    out.gauge("millrace_backlog_staleness_seconds", age, "How long ago the broker gave its counts.");
}

}  // namespace

std::string format_metrics(const Health& health, const std::vector<Count>& counts, Instant now) {
    Families families;
    for (std::size_t i = 0; i < health.handles.size(); ++i) {
        families.begin_handle(health.handles[i].name);
        add_health(families, health.handles[i]);
        add_count(families, counts.at(i), now);
    }
    return families.text();
}

}  // namespace millrace::admin
