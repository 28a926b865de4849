#pragma once

#include <millrace/context.hpp>
#include <millrace/json.hpp>
#include <millrace/outcome.hpp>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace millrace::child {

/// The most that is read of one answer, one reply, or the results of one batch.
inline constexpr std::size_t largest_answer = std::size_t{64} << 20U;

/// What a child says of a message, or of a batch.
struct Answer {
    Outcome outcome = Outcome::ok();
    bool blank = false;               ///< It was an empty line.
    std::optional<std::string> id{};  ///< The message that it says it is about; empty for one that has none.
    std::optional<Json> reply{};
    std::vector<Answer> members{};  ///< Where it was a list: one for each member of a batch.

    /// Throws an `undecodable` Error, which repeats nothing of the line, since that may hold a body.
    static Answer parse(std::string_view line);

    /// Sends the reply, if there is one, and gives the outcome.
    Outcome conclude(const detail::Turn& turn) const;
};

}  // namespace millrace::child
