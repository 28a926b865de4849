#include "drivers/amqp/assembler.hpp"

#include "core/arena.hpp"
#include "drivers/amqp/properties.hpp"

namespace millrace::amqp {
namespace {

struct Storage {
    std::string bytes;
    std::vector<driver::Incoming> items;
    std::vector<driver::Header> headers;
    Arena typed_headers{256};
};

}  // namespace

void Assembler::add(const Frame& frame) {
    if (frame.type != expected_) malformed();
    if (frame.type == Frame::Type::method) {
        begin(frame);
        expected_ = Frame::Type::header;
        return;
    }
    if (frame.type == Frame::Type::header) {
        Reader reader{frame.payload};
        reader.bytes(4);  // The class and the weight.
        const auto body_size = reader.number<std::uint64_t>();
        if (body_size > max_body) malformed();
        messages_.back().body_size = missing_ = body_size;
        messages_.back().native_size = 1 + reader.rest().size();
        bytes_.push_back(native_mark);
        bytes_.append(reader.rest());
    } else {
        if (frame.payload.size() > missing_) malformed();
        if (bytes_.size() + missing_ > bytes_.capacity()) bytes_.reserve(bytes_.size() + missing_);
        bytes_.append(frame.payload);
        missing_ -= frame.payload.size();
    }
    expected_ = missing_ == 0 ? Frame::Type::method : Frame::Type::body;
}

void Assembler::begin(const Frame& frame) {
    Reader reader{frame.arguments()};
    Message message;
    if (frame.method() == Method::basic_deliver) {
        reader.short_string();  // The consumer tag.
        message.tag = reader.number<std::uint64_t>();
        message.redelivered = (reader.number<std::uint8_t>() & 1U) != 0;
    } else {
        reader.bytes(2);  // The reply's code, and then its text.
        reader.short_string();
    }
    message.direct = reader.short_string().empty();
    if (!message.direct) {
        const auto key = reader.short_string();
        message.key_size = key.size();
        bytes_.append(key);
    }
    messages_.push_back(message);
}

driver::Batch Assembler::take(std::uint32_t epoch, std::uint64_t base) {
    const auto whole = std::span{messages_}.first(size());
    auto storage = std::make_shared<Storage>();
    storage->bytes.swap(bytes_);
    storage->items.resize(whole.size());
    auto& headers = storage->headers;

    Reader reader{storage->bytes};
    auto item = storage->items.begin();
    std::vector<std::size_t> header_counts;
    header_counts.reserve(whole.size());
    for (const auto& message : whole) {
        const Envelope envelope{reader.bytes(message.key_size), message.direct, message.redelivered};
        const auto before = headers.size();
        read_properties(reader.bytes(message.native_size), envelope, *item, headers, storage->typed_headers);
        header_counts.push_back(headers.size() - before);
        item->record.body = reader.bytes(message.body_size);
        item->token = {.epoch = epoch, .sequence = base + message.tag};
        ++item;
    }
    // Only now have the headers stopped moving.
    std::span<const driver::Header> rest = headers;
    for (std::size_t i = 0; i < whole.size(); ++i) {
        storage->items[i].record.headers = rest.first(header_counts[i]);
        rest = rest.subspan(header_counts[i]);
    }

    bytes_ = reader.rest();
    messages_.erase(messages_.begin(), messages_.begin() + std::ssize(whole));
    return {.items = storage->items, .storage = std::move(storage)};
}

}  // namespace millrace::amqp
