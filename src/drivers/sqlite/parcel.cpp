#include "drivers/sqlite/parcel.hpp"

namespace millrace::sqlite {
namespace {

constexpr std::size_t first_arena_bytes = std::size_t{16} << 10;

}  // namespace

void Parcel::add(const Send& send) {
    if (!arena) arena = std::make_unique<Arena>(first_arena_bytes);
    auto& kept = sends.emplace_back(send);
    kept.row.record = arena->keep(send.row.record);
    if (send.row.headers.empty()) return;
    kept.row.headers = arena->keep(send.row.headers);
    kept.unique_key = arena->keep(send.unique_key);
}

void Parcel::drop_answered() {
    std::erase_if(sends, [](const Send& send) { return send.answered; });
    if (sends.empty()) arena.reset();
}

}  // namespace millrace::sqlite
