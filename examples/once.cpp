// A payment that is published twice is charged once, even by a later run of this program.

#include <millrace/millrace.hpp>

#include <iostream>

using namespace std::chrono_literals;

struct Payment {
    std::string customer;
    int cents = 0;
};
MILLRACE_FIELDS(Payment, customer, cents)

void charge(const Payment& payment) { std::cout << "charged " << payment.customer << ' ' << payment.cents << '\n'; }

int main() {
    millrace::App app;
    const auto payments = app.queue("payments");

    app.middleware(millrace::deduplicate(millrace::sqlite_store("handled.db"), 24h));
    app.on("payments", charge, {.name = "charge"});

    payments.publish(Payment{"Ada", 950}, {.id = "payment-17"});
    payments.publish(Payment{"Ada", 950}, {.id = "payment-17"});  // As a sender would, after a timeout.

    return app.run({.drain = true});
}
