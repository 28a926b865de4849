#pragma once

// The subcommands. Each throws Error when it fails.

#include <millrace/options.hpp>

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "output.hpp"
#include "target.hpp"

namespace millrace::cli {

struct Publish {
    std::string name;
    std::optional<std::string> body, file;  ///< With neither, each line of stdin is a message.
    std::vector<std::string> headers;
    std::optional<std::string> event;
    std::string version;
    PublishOptions options;

    void run(const Target& target) const;
};

struct Read {
    std::string name;
    std::size_t count = 1;
    Duration wait = std::chrono::seconds{2};
    Layout layout = Layout::lines;
    bool force = false;

    void receive(const Target& target) const;
    void peek(const Target& target) const;
};

struct Count {
    std::vector<std::string> names;
    bool json = false;

    void run(const Target& target) const;
};

}  // namespace millrace::cli
