#pragma once

// The file format, which docs/drivers/sqlite.md describes. A change here is a change there, and a new version.

#include <millrace/driver.hpp>

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "drivers/sqlite/database.hpp"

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
