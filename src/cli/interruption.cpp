#include "interruption.hpp"

#include <atomic>
#include <csignal>

namespace millrace::cli {
namespace {

std::atomic<int> noted_signal = 0;  // NOLINT(*-non-const-global-variables): a signal handler can reach no other kind

}  // namespace

void note_interruptions() {
    struct sigaction action{};
    action.sa_handler = [](int number) { noted_signal = number; };
    action.sa_flags = static_cast<int>(SA_RESTART | SA_RESETHAND);
    for (const int number : {SIGINT, SIGTERM}) sigaction(number, &action, nullptr);
}

void heed_interruptions() {
    for (const int number : {SIGINT, SIGTERM}) static_cast<void>(std::signal(number, SIG_DFL));
}

bool interrupted() { return noted_signal != 0; }

int interruption_exit_code() { return interrupted() ? 128 + noted_signal : 0; }

}  // namespace millrace::cli
