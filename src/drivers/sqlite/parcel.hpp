#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "core/arena.hpp"
#include "drivers/sqlite/messages.hpp"

namespace millrace::sqlite {

/// A message on its way to the file.
struct Send {
    Row row;
    std::string_view unique_key{};
    std::optional<Duration> unique_for;
    std::uint64_t ticket = 0;
    Deadline deadline;
    bool replaces = false;  ///< A retry or a dead letter, whose original is acked once this is stored.
    bool doubtful = false;  ///< It was in a commit that failed or hangs, and so may be in the file.
    bool answered = false;  ///< It has had its receipt.
};

/// Sends in call order, with the bytes that they view.
struct Parcel {
    std::unique_ptr<Arena> arena;
    std::vector<Send> sends;

    /// Copies what `send` views.
    void add(const Send& send);

    void drop_answered();
};

}  // namespace millrace::sqlite
