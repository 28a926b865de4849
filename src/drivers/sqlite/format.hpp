#pragma once

// The file format, which docs/drivers/sqlite.md describes. A change here is a change there, and a new version.

#include <millrace/driver.hpp>

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "storage/database.hpp"

namespace millrace::sqlite {

/// A message's row id: its queue's id in the high bits, and its place in that queue below.
using Position = std::int64_t;

inline constexpr int place_bits = 46;
inline constexpr std::int64_t highest_queue_id = (std::int64_t{1} << (63 - place_bits)) - 1;

constexpr std::int64_t queue_id_of(Position position) { return position >> place_bits; }
constexpr Position first_position(std::int64_t queue_id) { return queue_id << place_bits; }
constexpr Position last_position(std::int64_t queue_id) {
    return first_position(queue_id) | ((Position{1} << place_bits) - 1);
}

/// Positions, ends included.
struct Range {
    Position first = 0;
    Position last = 0;
};

inline constexpr int highest_priority = 100;  // The lowest is its negative.

/// The positions of one priority. Higher priorities come first, so that the order of positions is that of delivery.
/// Priority 0 has most of the room, because it alone does not start again whenever it is empty.
constexpr Range lane_of(std::int64_t queue_id, int priority) {
    constexpr Position width = Position{1} << 37;
    const auto from_start = first_position(queue_id) + ((highest_priority - std::max(priority, 0)) * width);
    const auto from_end = last_position(queue_id) - ((highest_priority + std::min(priority, 0)) * width);
    return {.first = priority < 0 ? from_end - width + 1 : from_start,
            .last = priority > 0 ? from_start + width - 1 : from_end};
}

/// Throws `corrupt` for a file whose header is neither ours nor blank, before SQLite has had a chance to alter it.
void check_header(const Database& database);

/// Throws `corrupt` unless we can read and write this version.
void check_version(Database& database);

/// Whether there is nothing in the file yet. Throws `corrupt` if there is, and we cannot use it.
bool is_blank(Database& database);

/// Throws `corrupt` if a small file is damaged anywhere. It does not read a large one.
void check_pages(Database& database);

/// Makes the tables in a blank file.
void create_schema(Database& database);

/// What a message counts for in its queue's `bytes`.
std::int64_t stored_size(const driver::Record& record);

/// Replaces the contents of `packed`.
void pack_headers(std::span<const driver::Header> headers, std::string& packed);

/// Replaces the contents of `headers` with views of `packed`. False if that is damaged.
[[nodiscard]] bool unpack_headers(std::string_view packed, std::vector<driver::Header>& headers);

}  // namespace millrace::sqlite
