#pragma once

#include <cstddef>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace millrace::cli {

/// Aligned columns on stdout. Its cells are made printable, and an empty one shows as "-".
class Table {
public:
    struct Column {
        std::string_view title;
        bool is_number = false;
        std::size_t most = 0;  ///< If set, a cell with more characters is cut.
    };

    Table(std::initializer_list<Column> columns);

    /// It holds a bounded number of rows. A column never narrows once some are printed.
    void add(const std::vector<std::string_view>& cells);

    /// Prints the rows that it holds, under the titles if they are the first.
    void flush();

private:
    using Row = std::vector<std::string>;

    std::string line_of(const Row& row) const;

    std::vector<Column> columns_;
    std::vector<std::size_t> widths_;
    std::vector<Row> rows_;
    bool titled_ = false;
};

}  // namespace millrace::cli
