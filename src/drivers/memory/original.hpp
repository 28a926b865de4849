#pragma once

#include <millrace/record.hpp>

#include <memory>
#include <utility>

#include "core/arena.hpp"

namespace millrace::memory {

/// A message on its way into queues. Those that do not copy it into a page share one copy, which is made on demand.
class Original {
public:
    struct Copy {
        explicit Copy(const driver::Record& from) : bytes(Arena::size_of(from)), record(bytes.keep(from)) {}

        Arena bytes;
        driver::Record record;
    };

    /// `record` must outlast this.
    explicit Original(const driver::Record& record) : record_(&record) {}
    explicit Original(std::shared_ptr<const Copy> copy) : record_(&copy->record), copy_(std::move(copy)) {}

    const driver::Record& record() const { return *record_; }

    const std::shared_ptr<const Copy>& share() {
        if (!copy_) copy_ = std::make_shared<const Copy>(*record_);
        return copy_;
    }

private:
    const driver::Record* record_;
    std::shared_ptr<const Copy> copy_;
};

}  // namespace millrace::memory
