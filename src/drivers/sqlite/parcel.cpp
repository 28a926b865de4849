#include "drivers/sqlite/parcel.hpp"

namespace millrace::sqlite {
namespace {

constexpr std::size_t first_arena_bytes = std::size_t{16} << 10;

}  // namespace

void Parcel::add(Send send) {
    if (!arena) arena = std::make_unique<Arena>(first_arena_bytes);
    send.row.record = arena->keep(send.row.record);
    send.row.headers = arena->keep(send.row.headers);
    sends.push_back(send);
}

void Parcel::drop_answered() {
    std::erase_if(sends, [](const Send& send) { return send.answered; });
    if (sends.empty()) arena.reset();
}

}  // namespace millrace::sqlite
