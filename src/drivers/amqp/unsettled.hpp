#pragma once

#include <millrace/driver.hpp>

#include <cstdint>
#include <deque>
#include <vector>

namespace millrace::amqp {

/// The delivery tags that one channel still owes an answer for, apart from those that are kept.
class Unsettled {
public:
    /// On RabbitMQ 3 a quorum queue keeps the order of this many released together, and shuffles more.
    static constexpr std::size_t most_released_at_once = 32;

    struct Answer {
        std::uint64_t tag;
        driver::Settlement::Verb verb;
        bool multiple;  ///< It also settles every earlier tag.

        friend bool operator==(const Answer&, const Answer&) = default;
    };

    std::size_t size() const { return tags_.size(); }
    std::uint64_t first() const { return tags_.front().tag; }
    std::uint64_t last() const { return tags_.back().tag; }
    std::size_t bytes() const { return bytes_; }
    std::size_t count_after(std::uint64_t tag) const;
    std::size_t kept() const { return kept_; }
    bool contains(std::uint64_t tag) const;

    /// Tags ascend.
    void add(std::uint64_t tag, std::size_t bytes) {
        tags_.push_back({tag, bytes});
        bytes_ += bytes;
    }

    /// Adds the fewest answers that settle just these. An unknown tag, which would close the channel, is left out.
    /// It reorders `settlements`.
    void settle(std::vector<driver::Settlement>& settlements, std::vector<Answer>& answers);

private:
    struct Held {
        std::uint64_t tag;
        std::size_t bytes;
    };

    std::deque<Held> tags_;
    std::size_t bytes_ = 0;
    std::size_t kept_ = 0;  ///< An answer for many tags would cover these too.
};

}  // namespace millrace::amqp
