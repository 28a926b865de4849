#pragma once

#include <millrace/handle.hpp>

#include <optional>
#include <string_view>
#include <vector>

#include "admin/census.hpp"
#include "admin/http_server.hpp"
#include "admin/tasks.hpp"

namespace millrace::admin {

/// What the console's requests do, once they have passed its gate. It never waits for a broker.
class Desk {
public:
    Desk(const std::vector<Handle>& handles, bool force);

    /// `path` is what follows the token.
    Response answer(std::string_view method, std::string_view path, std::string_view body);

private:
    Json queues();
    Response sweep(std::string_view verb, std::string_view body);
    Response task(std::string_view method, std::optional<std::uint64_t> number);

    const std::vector<Handle> handles_;
    std::vector<Queue> dead_letters_;
    const bool force_;
    const Instant began_ = Clock{}.now();
    Census census_;
    Tasks tasks_;
};

}  // namespace millrace::admin
