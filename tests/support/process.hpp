#pragma once

#include <sys/types.h>

#include <cstdio>
#include <string>
#include <vector>

namespace support {

/// A child process, whose output is read a line at a time. The test fails unless it exits with 0.
class Process {
public:
    explicit Process(std::vector<std::string> command);
    ~Process();
    Process(const Process&) = delete;
    Process& operator=(const Process&) = delete;

    std::string line();

private:
    pid_t pid_ = 0;
    std::FILE* output_ = nullptr;
};

}  // namespace support
