#include "core/random_name.hpp"

#include <fmt/core.h>

#include <random>

namespace millrace {

std::string random_name() {
    std::random_device random;
    return fmt::format("{:08x}{:08x}", random(), random());
}

}  // namespace millrace
