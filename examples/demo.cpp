// Publishes four orders and works through them: two succeed, one needs a retry, and one ends as a dead letter.
// It uses the embedded queue unless MILLRACE_URL names another broker.

#include <millrace/millrace.hpp>

#include <iostream>

using namespace std::chrono_literals;

struct Order {
    std::int64_t id;
    std::string card;
    double total;
};
MILLRACE_FIELDS(Order, id, card, total)

void charge(const Order& order, millrace::Context& context) {
    const int attempt = context.message().attempt();
    if (order.card == "flaky" && attempt == 1) throw std::runtime_error{"the bank timed out"};
    if (order.card == "expired") throw std::runtime_error{"the card was declined"};
    std::cout << "charged order " << order.id << " on attempt " << attempt << '\n' << std::flush;
}

int main() try {
    millrace::App app;
    auto orders = app.queue("demo.orders", {.retry = {.attempts = 3, .backoff = 200ms, .factor = 2}});
    auto dead = app.queue("demo.orders.dead");
    app.on("demo.orders", charge);

    orders.publish_all(std::vector<Order>{{1, "good", 9.5}, {2, "flaky", 20}, {3, "expired", 7.25}, {4, "good", 12}});
    if (const int code = app.run({.drain = true}); code != 0) return code;

    for (auto& delivery : dead.receive(10)) {
        const auto& message = delivery.message();
        std::cout << "dead letter: order " << message.payload<Order>().id << ", because "
                  << message.dead_letter()->reason << '\n';
        delivery.ack();
    }
} catch (const millrace::Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
