// Publishing and receiving without an app.

#include <millrace/millrace.hpp>

#include <cstdlib>
#include <iostream>

using namespace std::chrono_literals;

struct Invoice {
    int number;
};
MILLRACE_FIELDS(Invoice, number)

int main() try {
    const char* given = std::getenv("MILLRACE_URL");
    const std::string url = given != nullptr ? given : "memory:";

    const auto invoices = millrace::connect(url).queue("invoices");
    invoices.publish(Invoice{1}, {.key = "customer-7", .headers = {{"region", "eu"}}});

    for (int number = 2; number <= 100; ++number) {
        invoices.publish_async(Invoice{number}, {}, [number](const millrace::Error* error) {
            if (error != nullptr) std::cerr << "invoice " << number << ": " << error->what() << '\n';
        });
    }
    invoices.flush();

    int total = 0;
    for (auto batch = invoices.receive(50, 2s); !batch.empty(); batch = invoices.receive(50, 500ms)) {
        for (auto& delivery : batch) {
            total += delivery.message().payload<Invoice>().number;
            delivery.ack();
        }
    }
    std::cout << "the numbers add up to " << total << '\n';
} catch (const millrace::Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
