// A backlog through `millrace publish` and `millrace receive`. The figures include starting and stopping, and those
// that begin with "pub_" are for publishing. bench/stream times `millrace worker`.

#include <algorithm>
#include <cstdio>
#include <stdexcept>

#include "rig.hpp"

namespace bench {
namespace {

Figures time_command(const std::string& prefix, std::int64_t messages, const std::string& arguments, const char* mode,
                     const std::function<void(std::FILE*)>& use) {
    const auto before = Usage::now(RUSAGE_CHILDREN);
    with_pipe("exec '" MILLRACE_COMMAND "' " + arguments + R"( --url "$BROKER_URL")", mode, use);
    auto figures = costs(prefix, messages, Usage::now(RUSAGE_CHILDREN) - before);
    figures.erase(prefix + "new");
    return figures;
}

Figures round_trip(std::size_t bytes, const std::string& publish_flags, const std::string& receive_flags) {
    const auto name = fresh_name();
    const auto messages = backlog_of(bytes);
    const auto line = '"' + std::string(bytes - 2, 'x') + "\"\n";
    auto figures = time_command("pub_", messages, "publish " + name + publish_flags, "w", [&](std::FILE* input) {
        for (std::int64_t i = 0; i < messages; ++i) std::fwrite(line.data(), 1, line.size(), input);
    });
    std::int64_t lines = 0;
    const auto receive = "receive " + name + " --wait 1m --count " + std::to_string(messages) + receive_flags;
    figures.merge(time_command("", messages, receive, "r", [&](std::FILE* output) {
        std::vector<char> text(1U << 16U);
        while (const auto size = std::fread(text.data(), 1, text.size(), output)) {
            lines += std::count(text.data(), text.data() + size, '\n');
        }
    }));
    if (lines != messages) throw std::runtime_error{"it printed " + std::to_string(lines) + " lines"};
    return figures;
}

}  // namespace

void add_command_cases() {
    if (on({"memory"})) return;
    for (const std::size_t bytes : {16, 4'096, 1'000'000 - 1'000}) {
        add_case("command/bytes_" + std::to_string(bytes), [bytes] { return round_trip(bytes, "", ""); });
    }
    std::string flags = " --event placed --key 7";
    for (int i = 0; i < 20; ++i) flags += " --header header-" + std::to_string(i) + "=value";
    add_case("command/events_with_20_headers_as_json", [flags] { return round_trip(256, flags, " --json"); });
}

}  // namespace bench
