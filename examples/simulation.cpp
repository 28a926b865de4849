// A simulation finds a double charge, and shows that the fix holds.

#include <millrace/millrace.hpp>

#include <iostream>
#include <set>

struct Order {
    int id, cents;
};
MILLRACE_FIELDS(Order, id, cents)

struct Bank {
    void charge(const Order& order) { cents += order.cents; }

    void charge_once(const Order& order) {
        if (charged.insert(order.id).second) charge(order);
    }

    int cents = 0;
    std::set<int> charged;
};

void check(void (Bank::*handler)(const Order&)) {
    millrace::test::simulate(10'000, [&](const millrace::test::Simulation& simulation) {
        Bank bank;
        millrace::App app;
        app.queue("orders");
        app.on("orders", handler, std::ref(bank));

        millrace::test::Harness harness{app, simulation};
        for (int id = 1; id <= 3; ++id) harness.publish("orders", Order{id, 100});
        harness.drain();
        if (bank.cents != 300) throw std::runtime_error{"charged " + std::to_string(bank.cents) + " cents, not 300"};
    });
}

int main() {
    try {
        check(&Bank::charge);
    } catch (const millrace::Error& error) {
        std::cout << error.what() << '\n';
    }
    check(&Bank::charge_once);
    std::cout << "charge_once passes every seed\n";
}
