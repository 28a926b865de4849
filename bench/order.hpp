#pragma once

#include <millrace/json.hpp>

#include <cstdint>
#include <string>

/// About 256 bytes as JSON.
struct Order {
    std::int64_t id;
    std::string customer;
    double total;
    std::string note;
};
MILLRACE_FIELDS(Order, id, customer, total, note)

inline Order make_order(std::int64_t id) { return {id, "customer-" + std::to_string(id), 12.5, std::string(190, 'x')}; }
