#include "storage/lock_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <random>
#include <thread>

namespace millrace::sqlite {
namespace {

using namespace std::chrono_literals;

constexpr std::int64_t writing_byte = 0;
constexpr std::int64_t next_byte = 1;

// Each owner has a region of the file, and the length of its lock there is its pulse.
constexpr std::int64_t region = 256;

constexpr auto lock_patience = 50ms;
constexpr auto courtesy = 10ms;

struct flock range(short type, std::int64_t start, std::int64_t length) {
    struct flock range{};
    range.l_type = type;
    range.l_whence = SEEK_SET;
    range.l_start = start;
    range.l_len = length;
    return range;
}

int open_like(const std::string& path, const std::string& model_path) {
    struct stat model{};
    if (::stat(model_path.c_str(), &model) != 0) return -1;
    const mode_t mode = model.st_mode & 0666;
    const int descriptor = ::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, mode);
    // As SQLite does for its own side files, so that neither a umask nor a visit by root shuts out the file's users.
    // Those who may not change the file have no need to.
    if (descriptor >= 0 && ::fchmod(descriptor, mode) == 0) {
        [[maybe_unused]] const int result = ::fchown(descriptor, model.st_uid, model.st_gid);
    }
    return descriptor;
}

}  // namespace

LockFile::LockFile(const std::string& database_path)
    : path_(database_path + "-lock"),
      holder_(open_like(path_, database_path), database_path, "its -lock file does not open"),
      observer_(::open(path_.c_str(), O_RDONLY | O_CLOEXEC), database_path, "its -lock file does not open") {}

// A writer passes through `next_byte` on its way, so one that has just finished cannot overtake one that is waiting.
// That is only a courtesy, or a process that was suspended while it waited would stop all the others.
LockFile::Turn::Turn(LockFile& file) : file_(file) {
    const auto start = std::chrono::steady_clock::now();
    bool next = false;
    bool writing = false;
    for (auto waited = 0ns; waited < lock_patience; waited = std::chrono::steady_clock::now() - start) {
        next = next || file.lock(next_byte, 1);
        writing = (next || waited > courtesy) && file.lock(writing_byte, 1);
        if (writing) break;
        std::this_thread::sleep_for(std::clamp<std::chrono::nanoseconds>(waited / 8, 50us, 500us));
    }
    if (next) file.unlock(next_byte, 1);
    if (!writing) {
        throw file_error(ErrorCode::timeout, file.path_,
                         "another process keeps it locked; see whether one is suspended");
    }
}

LockFile::Turn::~Turn() { file_.unlock(writing_byte, 1); }

Owner LockFile::enter() {
    std::random_device entropy;
    const Owner owner = std::uniform_int_distribution<Owner>{1, highest_owner}(entropy);
    if (!lock(owner * region, 1)) throw os_error(errno, path_, "it cannot be locked");
    return owner;
}

bool LockFile::enter_as(Owner owner) {
    if (lock(owner * region, 1)) return true;
    if (errno == EAGAIN || errno == EACCES) return false;
    throw os_error(errno, path_, "it cannot be locked");
}

void LockFile::leave(Owner owner) noexcept { unlock(owner * region, region); }

void LockFile::beat(Owner owner, std::uint32_t count) noexcept {
    // The last byte stays free, or the kernel could merge this lock with a neighbour's.
    const std::int64_t length = 1 + (count % (region - 1));
    lock(owner * region, length);
    unlock((owner * region) + length, region - length);
}

std::optional<std::int64_t> LockFile::pulse(Owner owner) const {
    if (owner < 1 || owner > highest_owner) return std::nullopt;
    auto found = range(F_WRLCK, owner * region, 1);
    if (::fcntl(observer_.get(), F_OFD_GETLK, &found) != 0) throw os_error(errno, path_, "its locks cannot be read");
    return found.l_type == F_UNLCK ? std::nullopt : std::optional<std::int64_t>{found.l_len};
}

void LockFile::ring() const noexcept { ::futimens(holder_.get(), nullptr); }

bool LockFile::lock(std::int64_t start, std::int64_t length) noexcept {
    auto wanted = range(F_WRLCK, start, length);
    return ::fcntl(holder_.get(), F_OFD_SETLK, &wanted) == 0;
}

void LockFile::unlock(std::int64_t start, std::int64_t length) noexcept {
    auto wanted = range(F_UNLCK, start, length);
    ::fcntl(holder_.get(), F_OFD_SETLK, &wanted);
}

}  // namespace millrace::sqlite
