#pragma once

#include <millrace/driver.hpp>

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "drivers/sqlite/catalog.hpp"

namespace millrace::sqlite {

/// The queues that get what is sent to one address. It lasts for one party's part in a Writing.
class Routes {
public:
    /// Throws `not_found` if the address is missing and may not be made.
    Routes(Store& store, const driver::Address& address, driver::Declare declare);

    /// Lasts until the next call. `routing_key` must last as long as this object does.
    std::span<Queue* const> to(std::string_view routing_key);

    /// Writes back what was changed in the queues.
    void save();

private:
    Queue* reply_queue(std::string_view name);

    Store& store_;
    bool replies_;
    std::vector<Group> groups_;
    std::map<std::string_view, std::optional<Queue>> callers_;
    std::optional<std::string_view> routed_by_;
    std::vector<Queue*> routed_;
};

}  // namespace millrace::sqlite
