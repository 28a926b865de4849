#include "runtime/suspects.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <fstream>

#include "core/clock.hpp"
#include "core/environment.hpp"
#include "core/file.hpp"
#include "core/random_name.hpp"

namespace millrace::detail {
namespace {

namespace fs = std::filesystem;

/// Another worker has dealt with a suspect that has not come back by then.
constexpr std::chrono::seconds forgotten_after = std::chrono::days{7};

std::string state_folder() {
    const auto given = [](const char* name) { return environment(name).value_or(""); };
    if (auto folder = given("MILLRACE_STATE_DIR"); !folder.empty()) return folder;
    if (const auto home = given("XDG_STATE_HOME"); !home.empty()) return home + "/millrace";
    if (const auto home = given("HOME"); !home.empty()) return home + "/.local/state/millrace";
    throw Error{ErrorCode::not_found, "there is no state folder"};
}

/// Keeps other processes out of the folder's files.
class FolderLock {
public:
    explicit FolderLock(const std::string& folder)
        : folder_(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC), folder, "cannot open it") {
        while (::flock(folder_.get(), LOCK_EX) != 0) {
            if (errno != EINTR) throw os_error(errno, folder, "cannot lock it");
        }
    }

private:
    Descriptor folder_;
};

}  // namespace

SuspectFiles::SuspectFiles(std::string_view queue)
    : stem_(fmt::format("{:016x}.", std::hash<std::string_view>{}(queue))) {
    std::error_code failure;
    folder_ = fs::absolute(state_folder(), failure);
    fs::create_directories(folder_, failure);
    if (failure) throw os_error(failure.value(), folder_, "cannot create it");
}

SuspectFiles::Records SuspectFiles::investigate() const {
    const FolderLock lock{folder_};
    const auto now = std::chrono::floor<std::chrono::seconds>(Clock{}.wall().time_since_epoch());
    auto records = read();
    bool changed = std::erase_if(records, [&](const auto& each) {
                       return each.second.seen < (now - forgotten_after).count();
                   }) > 0;
    std::error_code failure;
    for (const auto& entry : fs::directory_iterator{folder_, failure}) {
        const auto name = entry.path().filename().string();
        if (!name.starts_with(stem_) || !name.ends_with(".journal")) continue;
        auto cells = CrashJournal::collect(entry.path());
        std::ranges::sort(cells);
        cells.erase(std::ranges::unique(cells).begin(), cells.end());
        for (const auto cell : cells) {
            auto& record = records[cell & ~CrashNote::alone];
            ++record.crashes;
            record.lone_crashes += (cell & CrashNote::alone) != 0 ? 1 : 0;
            record.seen = now.count();
            changed = true;
        }
    }
    if (changed) write(records);
    return records;
}

void SuspectFiles::clear(std::uint64_t fingerprint) const noexcept {
    // Adding a line needs no lock, and costs the same however many there are. The next `investigate` tidies up.
    std::ofstream{folder_ + '/' + stem_ + "suspects", std::ios::app} << fingerprint << " 0 0 0\n";
}

std::shared_ptr<CrashJournal> SuspectFiles::open_journal(std::size_t cells) const {
    const FolderLock lock{folder_};
    return std::make_shared<CrashJournal>(fmt::format("{}/{}{}.journal", folder_, stem_, random_name()), cells);
}

SuspectFiles::Records SuspectFiles::read() const {
    Records records;
    std::ifstream file{folder_ + '/' + stem_ + "suspects"};
    std::uint64_t fingerprint = 0;
    for (Record record; file >> fingerprint >> record.crashes >> record.lone_crashes >> record.seen;) {
        records[fingerprint] = record;
    }
    return records;
}

void SuspectFiles::write(const Records& records) const {
    const auto path = folder_ + '/' + stem_ + "suspects";
    std::error_code failure;
    if (records.empty()) {
        fs::remove(path, failure);
        return;
    }
    std::ofstream file{path + ".new"};
    for (const auto& [fingerprint, record] : records) {
        file << fingerprint << ' ' << record.crashes << ' ' << record.lone_crashes << ' ' << record.seen << '\n';
    }
    if (!file.flush()) throw os_error(errno, path, "cannot write it");
    fs::rename(path + ".new", path, failure);
    if (failure) throw os_error(failure.value(), path, "cannot replace it");
}

}  // namespace millrace::detail
