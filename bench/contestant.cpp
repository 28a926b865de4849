// Millrace with every setting at its default, to be timed from outside beside other frameworks.
//   contestant publish|consume URL NAME WARM TOTAL
// It prints "warm" once WARM orders are confirmed or handled, and "done SUM", the sum of their ids, at TOTAL.

#include <millrace/millrace.hpp>

#include <future>
#include <iostream>

#include "order.hpp"

namespace {

struct Tally {
    std::int64_t warm, total;
    std::int64_t count = 0, sum = 0;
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

}  // namespace

int main(int argc, char** argv) try {
    const std::vector<std::string> words(argv + 1, argv + argc);
    if (words.size() != 5 || (words[0] != "publish" && words[0] != "consume")) {
        std::cerr << "usage: contestant publish|consume URL NAME WARM TOTAL\n";
        return 2;
    }
    Tally tally{.warm = std::stoll(words[3]), .total = std::stoll(words[4])};
    if (tally.warm == 0) std::cout << "warm\n" << std::flush;
    return (words[0] == "publish" ? publish : consume)(words[1], words[2], tally);
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
