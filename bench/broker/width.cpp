// Each feature through the library: a backlog is published, and then worked through. The figures that begin with
// "pub_" are for publishing.

#include <map>
#include <span>

#include "order.hpp"
#include "rig.hpp"

namespace bench {
namespace {

using millrace::Handle;

struct Line {
    std::string product;
    int quantity;
    std::vector<double> prices;
    std::map<std::string, std::string> notes;
};
MILLRACE_FIELDS(Line, product, quantity, prices, notes)

struct Invoice {
    Order order;
    std::vector<Line> lines;
};
MILLRACE_FIELDS(Invoice, order, lines)

template <class T>
void count_each(App& app, const Handle& handle, Course& course) {
    app.on(handle, [&course](const T&) { course.count(); });
}

using Send = std::function<void(const Handle&, std::int64_t index)>;

template <class T>
Send sending(T value, millrace::PublishOptions options = {}) {
    return [value = std::move(value), options = std::move(options)](const Handle& handle, std::int64_t) {
        handle.publish_async(value, options);
    };
}

struct Trial {
    std::int64_t messages = usual_backlog();
    int queues = 1;  ///< They share the messages.
    int groups = 0;  ///< With these it is a topic, and each gets every message.
    millrace::HandleOptions options{};
    Send send = sending(make_order(7));
    std::function<void(App&, const Handle&, Course&)> listen = count_each<Order>;
};

Figures measure(const Trial& trial) {
    const auto deliveries = trial.messages * std::max(trial.groups, 1);
    Course course{deliveries};
    auto app = make_app(trial.options);
    const auto name = fresh_name();
    std::vector<Handle> handles;
    for (int i = 0; i < std::max(trial.queues, trial.groups); ++i) {
        const auto own = name + '-' + std::to_string(i);
        handles.push_back(trial.groups > 0 ? Handle{app.topic(own, {.destination = name, .group = own})}
                                           : Handle{app.queue(own)});
        handles.back().declare();
        trial.listen(app, handles.back(), course);
    }

    const auto before = Usage::now();
    for (std::int64_t i = 0; i < trial.messages; ++i) trial.send(handles[i % trial.queues], i);
    for (const auto& handle : handles) handle.flush();
    auto figures = costs("pub_", trial.messages, Usage::now() - before);
    figures.merge(costs("", deliveries, work_through(app, course)));
    return figures;
}

void add_trial(const std::string& name, Trial trial) {
    add_case("width/" + name, [trial = std::move(trial)] { return measure(trial); });
}

void add_shapes() {
    for (const std::size_t bytes : {16, 4'096, 1'000'000 - 1'000}) {  // Kafka's limit counts the headers too.
        add_trial(
            "bytes_" + std::to_string(bytes),
            {.messages = backlog_of(bytes), .send = sending(std::string(bytes, 'x')), .listen = count_each<Message>});
    }
    const Line line{"a \"quoted\" café", 3, {9.5, 0.19, 1e-3}, {{"colour", "green"}, {"size", "large"}}};
    add_trial("nested_json", {.messages = backlog_of(1'400),
                              .send = sending(Invoice{make_order(7), std::vector(10, line)}),
                              .listen = count_each<Invoice>});
    millrace::Headers headers;
    for (int i = 0; i < 20; ++i) headers["header-" + std::to_string(i)] = "value-" + std::to_string(i);
    add_trial("20_headers", {.send = sending(make_order(7), {.headers = headers})});
    add_trial("events", {.send = [order = make_order(7)](const Handle& handle,
                                                         std::int64_t) { handle.publish_event_async("placed", order); },
                         .listen =
                             [](App& app, const Handle& handle, Course& course) {
                                 for (const char* event : {"cancelled", "paid", "placed"}) {
                                     app.on(handle, [&course](const Order&) { course.count(); }, {.event = event});
                                 }
                             }});
}

void send_with_key(const Handle& handle, std::int64_t index) {
    static const auto order = make_order(7);
    handle.publish_async(order, {.key = std::to_string(index % 1'000)});
}

void send_for_later(const Handle& handle, std::int64_t index) {
    static const auto order = make_order(7);
    handle.publish_async(order, {.delay = 1ms + index * 7'919 % 1'000 * 1ms});
}

void count_batches(App& app, const Handle& handle, Course& course) {
    app.on_batch(handle, [&course](std::span<const Order> orders) { course.count(std::ssize(orders)); });
}

void fail_one_in_ten(App& app, const Handle& handle, Course& course) {
    app.on(handle, [&course, seen = 0](const Order&, millrace::Context& context) mutable {
        if (context.message().attempt() == 1 && ++seen % 10 == 0) return millrace::Outcome::error("not this time");
        course.count();
        return millrace::Outcome::ok();
    });
}

}  // namespace

void add_width_cases() {
    add_trial("plain", {});
    add_trial("ten_times_the_backlog", {.messages = 10 * usual_backlog()});
    add_shapes();
    add_trial("10_groups", {.messages = usual_backlog() / 5, .groups = 10});
    add_trial("200_handles", {.queues = 200});
    if (!on({"sqs"})) add_trial("ordered", {.options = {.ordered = true}, .send = send_with_key});
    add_trial("batches", {.listen = count_batches});
    add_trial("rate_of_2000", {.messages = 2'000, .options = {.rate = {2'000, 1s}}});
    add_trial("one_in_ten_fails", {.options = {.retry = {.backoff = 10ms}}, .listen = fail_one_in_ten});
    // A million would take the other brokers minutes.
    if (on({"memory", "sqlite"})) add_trial("a_million_delayed", {.messages = 1'000'000, .send = send_for_later});
    if (on({"amqp", "stomp", "sqs"})) add_trial("delayed", {.messages = usual_backlog() / 5, .send = send_for_later});
}

}  // namespace bench
