#include "table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "output.hpp"

namespace millrace::cli {
namespace {

constexpr std::size_t most_rows_held = 1000;

bool starts_character(char byte) { return (static_cast<unsigned char>(byte) & 0xc0U) != 0x80U; }

std::size_t length_of(std::string_view text) { return std::ranges::count_if(text, starts_character); }

/// On a terminal, where some characters take two columns. fmt knows which, and shows it in how much it pads.
std::size_t width_of(std::string_view text) {
    const auto bytes = text.size();
    return length_of(text) == bytes ? bytes : (2 * bytes) - fmt::format("{:{}}", text, bytes).size();
}

std::string cell_of(std::string_view text, std::size_t most) {
    if (text.empty()) return "-";
    if (most == 0) return printable(text);
    auto shown = printable(text.substr(0, (most + 1) * 4));
    if (length_of(shown) <= most) return shown;
    std::size_t end = 0;
    for (auto left = most - 3; !starts_character(shown[end]) || left-- > 0;) ++end;
    shown.resize(end);
    return shown + "...";
}

}  // namespace

Table::Table(std::initializer_list<Column> columns) : columns_(columns) {
    for (const auto& column : columns_) widths_.push_back(column.title.size());
}

void Table::add(const std::vector<std::string_view>& cells) {
    auto& row = rows_.emplace_back();
    row.reserve(columns_.size());
    for (std::size_t i = 0; i < columns_.size(); ++i) {
        widths_[i] = std::max(widths_[i], width_of(row.emplace_back(cell_of(cells[i], columns_[i].most))));
    }
    if (rows_.size() >= most_rows_held) flush();
}

void Table::flush() {
    if (rows_.empty()) return;
    std::string text;
    if (!std::exchange(titled_, true)) {
        Row titles;
        for (const auto& column : columns_) titles.emplace_back(column.title);
        text = bold(line_of(titles)) + '\n';
    }
    for (const auto& row : std::exchange(rows_, {})) text += line_of(row) + '\n';
    print(text);
}

std::string Table::line_of(const Row& row) const {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) {
        const auto padding = widths_[i] - width_of(row[i]);
        if (columns_[i].is_number) line.append(padding, ' ');
        line += row[i];
        if (i + 1 < row.size()) line.append((columns_[i].is_number ? 0 : padding) + 2, ' ');
    }
    return line;
}

}  // namespace millrace::cli
