#include "core/file.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <system_error>

#include "core/text.hpp"

namespace millrace {
namespace {

ErrorCode code_of(int number) {
    switch (number) {
        case EACCES:
        case EPERM:
        case EROFS: return ErrorCode::denied;
        case ENOSPC:
        case EDQUOT:
        case EFBIG: return ErrorCode::full;
        case ENOENT: return ErrorCode::not_found;
        case EISDIR:
        case ENOTDIR:
        case ELOOP:
        case ENAMETOOLONG: return ErrorCode::invalid_argument;
        default: return ErrorCode::unavailable;
    }
}

}  // namespace

Error file_error(ErrorCode code, std::string_view path, std::string_view why) {
    return {code, fmt::format("cannot use {}: {}", quote(path), why)};
}

Error os_error(int number, std::string_view path, std::string_view what) {
    return file_error(code_of(number), path, fmt::format("{}: {}", what, std::generic_category().message(number)));
}

Descriptor::Descriptor(int result, std::string_view path, std::string_view what) : descriptor_(result) {
    if (result < 0) throw os_error(errno, path, what);
}

Descriptor::~Descriptor() { ::close(descriptor_); }

void Descriptor::drain() const {
    std::array<char, 256> bytes{};
    while (::read(descriptor_, bytes.data(), bytes.size()) == std::ssize(bytes)) {
    }
}

}  // namespace millrace
