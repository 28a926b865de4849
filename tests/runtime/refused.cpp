// Mistakes that must not compile, each chosen by a macro. With none, the file compiles.

#include <millrace/app.hpp>

int main() {
    millrace::App app;
#if defined(HANDLER_RESULT)
    app.on("a", [](const std::string&) { return 1; });
#elif defined(JOB_RESULT)
    app.job("a", [](const std::string&) { return false; });
#elif defined(GENERIC_HANDLER)
    app.on("a", [](const auto&) {});
#endif
}
