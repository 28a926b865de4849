#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

namespace millrace::detail {

/// A file, mapped into memory, that says which messages this process is at work on. Writing to it costs a store, and
/// the kernel keeps it when the process dies. It is locked while the process lives, and removed when it ends on
/// purpose.
class CrashJournal {
public:
    /// A fingerprint, with the lowest bit set if the message has the process to itself; 0 when the cell is free.
    using Cell = std::atomic<std::uint64_t>;

    /// Throws Error.
    CrashJournal(std::string path, std::size_t cells);
    CrashJournal(const CrashJournal&) = delete;
    CrashJournal& operator=(const CrashJournal&) = delete;
    ~CrashJournal();

    /// Null if all are in use.
    Cell* borrow();
    void give_back(Cell* cell);

    /// Removes the file.
    void forget() const;

    /// For an exit that runs no destructors.
    static void forget_all();

    /// The cells that were set in a dead process's journal, which this removes. None if its process lives.
    static std::vector<std::uint64_t> collect(const std::string& path);

private:
    const std::string path_;
    std::span<Cell> cells_;
    std::mutex mutex_;
    std::vector<Cell*> free_;
    std::size_t used_ = 0;
};

/// One attempt's cell in a journal. Without one, it does nothing.
class CrashNote {
public:
    static constexpr std::uint64_t alone = 1;

    CrashNote() = default;
    CrashNote(const CrashNote&) = delete;
    CrashNote& operator=(const CrashNote&) = delete;

    ~CrashNote() {
        if (cell_ != nullptr) journal_->give_back(cell_);
    }

    void set(const std::shared_ptr<CrashJournal>& journal, std::uint64_t value) {
        if (cell_ == nullptr) {
            journal_ = journal;
            cell_ = journal->borrow();
        }
        if (cell_ != nullptr) cell_->store(value, std::memory_order_relaxed);
    }

    void share_process() {
        if (cell_ != nullptr) cell_->fetch_and(~alone);
    }

    void clear() {
        if (cell_ != nullptr) cell_->store(0, std::memory_order_relaxed);
    }

private:
    std::shared_ptr<CrashJournal> journal_;
    CrashJournal::Cell* cell_ = nullptr;
};

}  // namespace millrace::detail
