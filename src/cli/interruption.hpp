#pragma once

namespace millrace::cli {

/// From now on the first SIGINT or SIGTERM is only noted. A second of the same kind ends the program.
void note_interruptions();

/// From now on they end the program again.
void heed_interruptions();

bool interrupted();

/// 0, or what a shell gives for a program that the signal has ended.
int interruption_exit_code();

}  // namespace millrace::cli
