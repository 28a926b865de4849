// Millrace with every setting at its default, to be timed from outside beside other frameworks.
//   contestant publish|consume|relay URL NAME WARM TOTAL
// It prints "warm" once WARM orders are confirmed or handled, and "done SUM", the sum of their ids, at TOTAL.

#include <millrace/millrace.hpp>

#include <cstring>
#include <future>
#include <iostream>
#include <map>

#include "order.hpp"

namespace {

struct Tally {
    std::int64_t warm, total;
    alignas(64) std::int64_t count = 0;  // Another thread reads `total` as this one counts.
    std::int64_t sum = 0;
    std::promise<void> done{};

    void add(std::int64_t id) {
        sum += id;
        if (++count == warm) std::cout << "warm\n" << std::flush;
        if (count != total) return;
        std::cout << "done " << sum << '\n' << std::flush;
        done.set_value();
    }
};

int publish(const std::string& url, const std::string& name, Tally& tally) {
    const auto queue = millrace::connect(url).queue(name);
    for (std::int64_t id = 1; id <= tally.total; ++id) {
        queue.publish_async(make_order(id), {}, [&tally, id](const millrace::Error* error) {
            if (error != nullptr) throw millrace::Error{*error};
            tally.add(id);
        });
    }
    queue.flush();
    return 0;
}

int consume(const std::string& url, const std::string& name, Tally& tally) {
    millrace::App app{{.url = url}};
    app.queue(name);
    app.on(name, [&tally](const Order& order) { tally.add(order.id); });
    const auto done = tally.done.get_future();
    auto worker = app.start();
    done.wait();
    worker.stop();
    return worker.wait();
}

// Publishes and handles at once, for memory:. The body is not JSON: it holds the id in its first eight bytes.
int relay(const std::string& url, const std::string& name, Tally& tally) {
    millrace::App app{{.url = url}};
    const auto queue = app.queue(name);
    app.on(name, [&tally](const millrace::Message& message) {
        std::int64_t id = 0;
        std::memcpy(&id, message.body().data(), sizeof id);
        tally.add(id);
    });
    const auto done = tally.done.get_future();
    auto worker = app.start();
    std::string body(256, '\0');
    for (std::int64_t id = 1; id <= tally.total; ++id) {
        std::memcpy(body.data(), &id, sizeof id);
        queue.publish_async(body);
    }
    done.wait();
    worker.stop();
    return worker.wait();
}

}  // namespace

int main(int argc, char** argv) try {
    const std::vector<std::string> words(argv + 1, argv + argc);
    const std::map<std::string, decltype(&publish)> jobs{{"publish", publish}, {"consume", consume}, {"relay", relay}};
    if (words.size() != 5 || !jobs.contains(words[0])) {
        std::cerr << "usage: contestant publish|consume|relay URL NAME WARM TOTAL\n";
        return 2;
    }
    Tally tally{.warm = std::stoll(words[3]), .total = std::stoll(words[4])};
    if (tally.warm == 0) std::cout << "warm\n" << std::flush;
    return jobs.at(words[0])(words[1], words[2], tally);
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
