// Three handlers on one queue. When one fails, the retry skips the others, because they have names.

#include <millrace/millrace.hpp>

#include <iostream>

using namespace std::chrono_literals;
using millrace::Outcome;

struct Order {
    std::int64_t id;
    double total;
};
MILLRACE_FIELDS(Order, id, total)

class Ledger {
public:
    void record(const Order& order) {
        takings_ += order.total;
        std::cout << "ledger: " << takings_ << " so far\n";
    }

private:
    double takings_ = 0;
};

Outcome send_receipt(const Order& order, millrace::Context& context) {
    if (order.total < 0) return Outcome::reject("a refund needs no receipt");
    if (context.message().attempt() == 1) return Outcome::retry_after(100ms);  // As if the mail server were busy.
    std::cout << "receipt: sent for order " << order.id << '\n';
    return Outcome::ok();
}

void audit(const millrace::Message& message) { std::cout << "audit: " << message.body() << '\n'; }

int main(int argc, char** argv) {
    millrace::App app;
    app.queue("orders", {.retry = {.attempts = 4, .backoff = 2s}, .timeout = 30s});

    app.on("orders", &Ledger::record, Ledger{}, {.name = "ledger"});
    app.on("orders", send_receipt, {.name = "receipt"});
    app.on("orders", audit, {.name = "audit"});

    app.middleware([](millrace::Context& context, const millrace::Next& next) {
        std::cout << "attempt " << context.message().attempt() << ": calling " << context.handler() << '\n';
        return next();
    });

    return app.run(argc, argv);
}
