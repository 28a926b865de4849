// The least driver that a user could add: own: is memory: under another name.

#include <millrace/driver.hpp>

namespace {

[[maybe_unused]] const bool added = [] {
    millrace::driver::add("own",
                          [](const millrace::Url&) { return millrace::driver::open(millrace::Url::parse("memory:")); });
    return true;
}();

}  // namespace
