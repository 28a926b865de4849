#pragma once

#include <string>
#include <string_view>

#include "drivers/amqp/wire.hpp"

namespace millrace::amqp {

/// A value in a table or array, as it is on the wire: a letter for its type, and then its bytes.
class Field {
public:
    static constexpr char text_type = 'S', array_type = 'A';

    /// Throws Error if it is cut short or of no known type.
    explicit Field(Reader& reader);

    char type() const { return encoded_.front(); }
    std::string_view encoded() const { return encoded_; }

    /// Without the type or a length. For a string, this is the string.
    std::string_view content() const { return content_; }

    /// Strings and bytes as they are, void as nothing, a time in RFC 3339, and the rest as JSON. Throws Error.
    std::string text() const;

private:
    std::string json(int depth) const;
    std::string members(int depth) const;

    std::string_view encoded_, content_;
};

/// Appends an entry of a table.
inline void put_text_entry(std::string& out, std::string_view name, std::string_view text) {
    put_short_string(out, name);
    out.push_back(Field::text_type);
    put_long_string(out, text);
}

/// The last second of the year 9999. A later time is a publisher's mistake, such as milliseconds.
inline constexpr std::uint64_t last_second = 253'402'300'799;

}  // namespace millrace::amqp
