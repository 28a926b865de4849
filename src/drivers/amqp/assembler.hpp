#pragma once

#include <millrace/driver.hpp>

#include <string>
#include <vector>

#include "drivers/amqp/wire.hpp"

namespace millrace::amqp {

/// Puts a channel's deliveries or returned messages together from their frames, many to one Batch.
class Assembler {
public:
    /// Takes a basic.deliver or basic.return, or the content that follows. Throws Error if it is out of turn.
    void add(const Frame& frame);

    /// How many whole messages are waiting.
    std::size_t size() const { return messages_.size() - (expected_ == Frame::Type::method ? 0 : 1); }

    /// The whole messages, with `base` plus their delivery tags as sequences.
    driver::Batch take(std::uint32_t epoch, std::uint64_t base = 0);

private:
    /// Its routing key, native data and body lie end to end in `bytes_`.
    struct Message {
        std::uint64_t tag = 0;
        std::size_t key_size = 0, native_size = 0, body_size = 0;
        bool direct = false, redelivered = false;
    };

    void begin(const Frame& frame);

    std::vector<Message> messages_;
    std::string bytes_;
    Frame::Type expected_ = Frame::Type::method;
    std::size_t missing_ = 0;  ///< Of the last message's body.
};

}  // namespace millrace::amqp
