#pragma once

#include <millrace/error.hpp>

#include <string>
#include <string_view>

namespace millrace {

/// Reads `cannot use "PATH": WHY`.
Error file_error(ErrorCode code, std::string_view path, std::string_view why);

/// The same for an `errno` value, which also chooses the code.
Error os_error(int number, std::string_view path, std::string_view what);

/// Owns a file descriptor.
class Descriptor {
public:
    /// Takes what a system call returned, and throws `os_error` if that was a failure.
    Descriptor(int result, std::string_view path, std::string_view what);
    Descriptor(const Descriptor&) = delete;
    Descriptor& operator=(const Descriptor&) = delete;
    ~Descriptor();

    int get() const { return descriptor_; }

    /// Discards what has arrived. The descriptor must be non-blocking.
    void drain() const;

private:
    int descriptor_;
};

}  // namespace millrace
