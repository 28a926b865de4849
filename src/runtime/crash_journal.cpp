#include "runtime/crash_journal.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <set>

#include "core/file.hpp"

namespace millrace::detail {
namespace {

struct OpenJournals {
    std::mutex mutex;
    std::set<const CrashJournal*> all;
};

OpenJournals& open_journals() {
    static auto* const journals = new OpenJournals;  // Never destroyed, as a static worker may outlast it.
    return *journals;
}

}  // namespace

CrashJournal::CrashJournal(std::string path, std::size_t cells) : path_(std::move(path)) {
    const Descriptor file{::open(path_.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600), path_,
                          "cannot create it"};
    const auto bytes = cells * sizeof(Cell);
    // With its blocks reserved, a full disk cannot turn a store into a fault.
    errno = ::posix_fallocate(file.get(), 0, static_cast<off_t>(bytes));
    // The lock lasts as long as the mapping, though the descriptor is closed.
    void* memory = errno != 0 || ::flock(file.get(), LOCK_EX) != 0
                       ? MAP_FAILED
                       : ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
    if (memory == MAP_FAILED) {
        const int cause = errno;
        forget();
        throw os_error(cause, path_, "cannot map it");
    }
    ::madvise(memory, bytes, MADV_DONTFORK);
    cells_ = {static_cast<Cell*>(memory), cells};
    const std::scoped_lock lock{open_journals().mutex};
    open_journals().all.insert(this);
}

CrashJournal::~CrashJournal() {
    const std::scoped_lock lock{open_journals().mutex};
    open_journals().all.erase(this);
    forget();
    ::munmap(cells_.data(), cells_.size_bytes());
}

CrashJournal::Cell* CrashJournal::borrow() {
    const std::scoped_lock lock{mutex_};
    if (free_.empty()) return used_ < cells_.size() ? &cells_[used_++] : nullptr;
    auto* cell = free_.back();
    free_.pop_back();
    return cell;
}

void CrashJournal::give_back(Cell* cell) {
    cell->store(0, std::memory_order_relaxed);
    const std::scoped_lock lock{mutex_};
    free_.push_back(cell);
}

void CrashJournal::forget() const { ::unlink(path_.c_str()); }

void CrashJournal::forget_all() {
    const std::scoped_lock lock{open_journals().mutex};
    for (const auto* journal : open_journals().all) journal->forget();
}

std::vector<std::uint64_t> CrashJournal::collect(const std::string& path) {
    const int opened = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
    if (opened < 0) return {};  // Its process has just ended on purpose.
    const Descriptor file{opened, path, "cannot open it"};
    if (::flock(file.get(), LOCK_EX | LOCK_NB) != 0) return {};
    std::vector<std::uint64_t> cells(::lseek(file.get(), 0, SEEK_END) / sizeof(Cell));
    if (::pread(file.get(), cells.data(), cells.size() * sizeof(Cell), 0) < 0)
        throw os_error(errno, path, "cannot read it");
    // If it has gone meanwhile, its process removed it before letting go of the lock.
    if (::unlink(path.c_str()) != 0) return {};
    std::erase(cells, 0);
    return cells;
}

}  // namespace millrace::detail
