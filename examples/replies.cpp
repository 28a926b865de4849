// A caller and the handler that answers it. They would usually be two programs.

#include <millrace/millrace.hpp>

#include <iostream>

using namespace std::chrono_literals;

struct Parcel {
    int grams;
};
MILLRACE_FIELDS(Parcel, grams)

struct Quote {
    int cents;
};
MILLRACE_FIELDS(Quote, cents)

int main() try {
    millrace::App app;
    const auto quotes = app.queue("quotes");
    app.on("quotes",
           [](const Parcel& parcel, millrace::Context& context) { context.reply(Quote{300 + parcel.grams / 10}); });
    const auto worker = app.start();

    const auto quote = quotes.request<Quote>(Parcel{1200}, 10s);
    std::cout << "it costs " << quote.cents << " cents\n";
} catch (const millrace::Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
