#pragma once

#include <string>

namespace millrace {

/// 16 hexadecimal digits that no other process will pick.
std::string random_name();

}  // namespace millrace
