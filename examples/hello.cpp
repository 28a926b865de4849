#include <millrace/millrace.hpp>

#include <iostream>

struct Order {
    std::int64_t id;
    std::string customer;
    double total;
};
MILLRACE_FIELDS(Order, id, customer, total)

int main(int argc, char** argv) {
    millrace::App app;
    app.queue("orders");
    app.on("orders", [](const Order& order) { std::cout << order.customer << " owes " << order.total << '\n'; });
    return app.run(argc, argv);
}
