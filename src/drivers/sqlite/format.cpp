#include "drivers/sqlite/format.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "core/file.hpp"

namespace millrace::sqlite {
namespace {

constexpr std::int64_t application_id = 0x4d6c7263;  // "Mlrc"
constexpr std::int64_t format_version = 1;

// Where SQLite's header keeps the two.
constexpr std::size_t version_offset = 60;
constexpr std::size_t application_id_offset = 68;

constexpr std::size_t number_bytes = 4;

// About what a row takes beyond its fields.
constexpr std::size_t row_overhead = 32;

// Checking reads every page, which for a larger file would hold up each start.
constexpr std::int64_t most_checked_bytes = std::int64_t{16} << 20;

constexpr std::string_view tables = R"(
CREATE TABLE queues (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    head INTEGER NOT NULL,
    tail INTEGER NOT NULL,
    delayed INTEGER NOT NULL,
    owner INTEGER NOT NULL,
    bytes INTEGER NOT NULL
);
CREATE TABLE topics (name TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE bindings (topic TEXT, queue INTEGER, pattern TEXT, PRIMARY KEY (topic, queue, pattern)) WITHOUT ROWID;
CREATE TABLE messages (
    position INTEGER PRIMARY KEY,
    published INTEGER, id TEXT, key TEXT, routing_key TEXT, content_type TEXT, headers BLOB, body BLOB
);
CREATE TABLE delayed (
    serial INTEGER PRIMARY KEY,
    queue INTEGER NOT NULL,
    priority INTEGER NOT NULL,
    due INTEGER NOT NULL,
    published INTEGER, id TEXT, key TEXT, routing_key TEXT, content_type TEXT, headers BLOB, body BLOB
);
CREATE INDEX delayed_by_due ON delayed (queue, priority DESC, due);
CREATE TABLE claims (
    first INTEGER PRIMARY KEY,
    last INTEGER NOT NULL,
    owner INTEGER NOT NULL,
    deliveries INTEGER NOT NULL
);
CREATE INDEX claims_by_owner ON claims (first >> 46, owner);
CREATE TABLE unique_keys (
    queue INTEGER,
    key TEXT,
    holders INTEGER NOT NULL,
    until INTEGER NOT NULL,
    PRIMARY KEY (queue, key)
) WITHOUT ROWID;
CREATE INDEX idle_keys ON unique_keys (until) WHERE holders = 0;
)";

template <class Byte>
std::uint32_t big_endian(std::span<Byte> bytes) {
    std::uint32_t number = 0;
    for (const auto byte : bytes.first(number_bytes)) number = (number << 8U) | static_cast<unsigned char>(byte);
    return number;
}

void check(const Database& database, std::int64_t id, std::int64_t version) {
    if (id != application_id) {
        throw file_error(ErrorCode::corrupt, database.path(), "it is not a Millrace queue file; choose another path");
    }
    if (version != format_version) {
        throw file_error(
            ErrorCode::corrupt, database.path(),
            fmt::format("it has format version {}, and this program knows version {}; use a newer Millrace", version,
                        format_version));
    }
}

std::int64_t version_of(Database& database) { return database.integer("PRAGMA user_version").value_or(0); }

void put(std::string_view text, std::string& packed) {
    for (const unsigned shift : {24U, 16U, 8U, 0U}) packed.push_back(static_cast<char>(text.size() >> shift));
    packed.append(text);
}

bool take(std::string_view& packed, std::string_view& text) {
    if (packed.size() < number_bytes) return false;
    const auto size = big_endian(std::span{packed});
    text = packed.substr(number_bytes, size);
    packed.remove_prefix(number_bytes + text.size());
    return text.size() == size;
}

}  // namespace

void check_header(const Database& database) {
    std::array<unsigned char, application_id_offset + number_bytes> bytes{};
    const std::span header{bytes};
    database.read_header(header);
    if (std::ranges::all_of(header, [](auto byte) { return byte == 0; })) return;
    check(database, big_endian(header.subspan(application_id_offset)), big_endian(header.subspan(version_offset)));
}

void check_version(Database& database) { check(database, application_id, version_of(database)); }

bool is_blank(Database& database) {
    if (database.integer("PRAGMA page_count") == 0) return true;
    check(database, database.integer("PRAGMA application_id").value_or(0), version_of(database));
    return false;
}

void check_pages(Database& database) {
    const auto bytes = database.integer("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size");
    if (bytes.value_or(0) > most_checked_bytes) return;
    auto verdict = database.query("PRAGMA quick_check(1)");
    if (verdict.next() && verdict.bytes(0) == "ok") return;
    throw file_error(ErrorCode::corrupt, database.path(), "it is damaged, so restore it or move it aside");
}

// This commits before the file has a write-ahead log, so that the header itself carries our marks from the start.
void create_schema(Database& database) {
    database.script(fmt::format(
        "PRAGMA page_size = 8192; BEGIN IMMEDIATE; PRAGMA application_id = {}; PRAGMA user_version = {}; {} COMMIT",
        application_id, format_version, tables));
}

std::int64_t stored_size(const driver::Record& record) {
    auto size = row_overhead + record.body.size() + record.key.size() + record.id.size() + record.content_type.size() +
                record.routing_key.size();
    for (const auto& header : record.headers) size += (2 * number_bytes) + header.name.size() + header.value.size();
    return static_cast<std::int64_t>(size);
}

void pack_headers(std::span<const driver::Header> headers, std::string& packed) {
    packed.clear();
    for (const auto& header : headers) {
        put(header.name, packed);
        put(header.value, packed);
    }
}

bool unpack_headers(std::string_view packed, std::vector<driver::Header>& headers) {
    headers.clear();
    while (!packed.empty()) {
        auto& header = headers.emplace_back();
        if (!take(packed, header.name) || !take(packed, header.value)) return false;
    }
    return true;
}

}  // namespace millrace::sqlite
