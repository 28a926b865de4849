// Mistakes that must not compile. Each test builds this file with one of the macros below, and looks for the message.

#include <millrace/json.hpp>

namespace {

struct Unmapped {};

struct Order {
#ifdef UNMAPPED_FIELD
    Unmapped id;
#else
    int id = 0;
#endif
};
MILLRACE_FIELDS(Order, id)

#ifdef VALIDATE_RESULT
std::string validate(const Order& /*order*/) { return "a reason that nobody would read"; }
#endif

#ifdef VALIDATE_NON_CONST
void validate(Order& /*order*/) {}
#endif

}  // namespace

int main() { return millrace::to_json(Order{}).empty() ? 1 : 0; }
