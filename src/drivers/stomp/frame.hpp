#pragma once

// The frames of STOMP 1.2.

#include <cstddef>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace millrace::stomp {

/// A header as it is on the wire, so still escaped.
struct Field {
    std::string_view name{}, value{};
};

struct Frame {
    /// The first with this name, or else empty.
    std::string_view field(std::string_view name) const;

    std::string_view command;
    std::vector<Field> fields;
    std::string_view body;
    bool has_length = false;
};

/// Finds frames in a stream, and reads each byte once however the stream is split.
class Parser {
public:
    /// Above what ActiveMQ takes from any client by default.
    struct Limits {
        std::size_t head_bytes = std::size_t{16} << 20U;
        std::size_t fields = 10'000;
        std::size_t body_bytes = std::size_t{128} << 20U;
    };

    Parser() = default;
    explicit Parser(Limits limits) : limits_(limits) {}

    /// Takes heart-beats and one frame off the front of `input`. The frame views it, and lasts until the next call.
    /// Null means that more is needed, and the next input must begin with what is left. Throws Error.
    const Frame* next(std::string_view& input);

private:
    bool read_head(std::string_view input);
    bool read_body(std::string_view input);
    void view_head(std::string_view input);

    Limits limits_;
    Frame frame_;

    // Offsets into the frame, since the input may move between calls.
    struct Progress {
        std::size_t searched = 0;
        std::size_t body = 0;  ///< Zero until the head is whole.
        std::optional<std::size_t> length;
    } at_;
    std::vector<std::size_t> line_ends_;
};

void append_escaped(std::string& out, std::string_view text);
std::string escape(std::string_view text);

/// ActiveMQ does not escape the names that JMS clients choose, so an unknown escape is kept as it is.
void append_unescaped(std::string& out, std::string_view text);

/// Appends a frame that has no body. The fields must be escaped already, and those with no value are left out.
void put_frame(std::string& out, std::string_view command, std::initializer_list<Field> fields);

}  // namespace millrace::stomp
