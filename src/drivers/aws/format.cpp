#include "drivers/aws/format.hpp"

#include <millrace/json.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "core/arena.hpp"
#include "core/digits.hpp"
#include "core/marks.hpp"
#include "core/text.hpp"

namespace millrace::aws {
namespace {

using namespace std::chrono_literals;
using driver::Header;
using driver::Record;

constexpr std::size_t max_attributes = 10;

constexpr std::string_view encoding_mark = "millrace-encoding";
constexpr std::string_view surplus_mark = "millrace-headers";

constexpr std::array<std::pair<std::string_view, std::string_view Record::*>, 4> field_marks{{
    {"millrace-key", &Record::key},
    {"millrace-id", &Record::id},
    {"millrace-content-type", &Record::content_type},
    {"millrace-route", &Record::routing_key},
}};

/// Starts a `Native` that holds an attribute's data type.
constexpr char native_tag = 'Q';

/// Starts a FIFO group id that is not the message's key.
constexpr std::string_view made_up_group = "millrace-";

struct Attribute {
    std::string_view name, type, value;

    bool binary() const { return type.starts_with("Binary"); }
};

bool is_lawful_name(std::string_view name) {
    if (name.empty() || name.size() > 256 || !is_word(name, "_-.") || name == surplus_mark) return false;
    if (name.find('.') == std::string_view::npos) return true;
    return !name.starts_with('.') && !name.ends_with('.') && name.find("..") == std::string_view::npos &&
           !lower(name).starts_with("aws.") && !lower(name).starts_with("amazon.");
}

/// AWS takes 38 digits, from 1e-128 to 1e126.
bool is_lawful_number(std::string_view text) {
    double number = 0;
    const auto [end, failure] = std::from_chars(text.begin(), text.end(), number);
    const auto digits =
        std::ranges::count_if(text.substr(0, text.find_first_of("eE")), [](char c) { return c >= '0' && c <= '9'; });
    return failure == std::errc{} && end == text.end() && digits <= 38 &&
           (number == 0 || (std::abs(number) >= 1e-128 && std::abs(number) <= 1e126));
}

/// AWS never checked a type that came in an envelope or among the surplus, and would refuse every copy for it.
bool has_lawful_type(const Attribute& attribute) {
    if (attribute.type == "String") return true;
    if (attribute.type.size() > 256 || attribute.type.ends_with('.') || !is_lawful_text(attribute.type)) return false;
    const auto base = attribute.type.substr(0, attribute.type.find('.'));
    return base == "String" || base == "Binary" || (base == "Number" && is_lawful_number(attribute.value));
}

bool is_lawful_group(std::string_view key) {
    return !key.empty() && key.size() <= 128 && !key.starts_with(made_up_group) &&
           std::ranges::all_of(key, [](char c) { return c > ' ' && c <= '~'; });
}

Attribute attribute_of(const Header& header) {
    Attribute attribute{header.name, header.native.starts_with(native_tag) ? header.native.substr(1) : "String",
                        header.value};
    if (!attribute.binary() && !is_lawful_text(header.value)) attribute.type = "Binary";
    return attribute;
}

/// Appends to the JSON array of headers that have no attribute of their own.
void append_surplus(std::string& json, const Attribute& attribute) {
    const bool plain_name = is_lawful_text(attribute.name);
    json += json.empty() ? "[" : ",";
    json += plain_name ? R"({"name":)" : R"({"name_base64":)";
    append_string(json, plain_name ? std::string{attribute.name} : to_base64(attribute.name));
    json += R"(,"value":)";
    append_string(json, attribute.binary() ? to_base64(attribute.value) : std::string{attribute.value});
    if (attribute.type != "String") append_string(json += R"(,"type":)", attribute.type);
    json += '}';
}

/// Leaves the attributes that AWS takes, in order of preference. The rest go into one more, whose text is `surplus`.
void fit_attributes(std::vector<Attribute>& attributes, std::string& surplus) {
    std::size_t kept = 0;
    for (std::size_t i = 0; i < attributes.size(); ++i) {
        const auto attribute = attributes[i];
        const auto end = attributes.begin() + static_cast<std::ptrdiff_t>(kept);
        if (kept < max_attributes && !attribute.value.empty() && is_lawful_name(attribute.name) &&
            has_lawful_type(attribute) &&
            std::ranges::find(attributes.begin(), end, attribute.name, &Attribute::name) == end) {
            attributes[kept++] = attribute;
        } else {
            append_surplus(surplus, attribute);
        }
    }
    attributes.resize(kept);
    if (surplus.empty()) return;
    if (kept == max_attributes) {
        append_surplus(surplus, attributes.back());
        attributes.pop_back();
    }
    attributes.push_back({surplus_mark, "String", surplus += ']'});
}

struct Parts {
    std::string_view body{}, group{}, unique{};
    std::vector<Attribute> attributes{};
    std::chrono::seconds delay{};
};

/// The members of a SendMessageBatch entry, but for its id.
std::string as_json(const Parts& parts) {
    std::string json;
    json.reserve(parts.body.size() * 5 / 4 + 128 * (parts.attributes.size() + 1));
    append_string(json += R"("MessageBody":)", parts.body);
    if (parts.delay > 0s) json += fmt::format(R"(,"DelaySeconds":{})", parts.delay.count());
    if (!parts.group.empty()) {
        append_string(json += R"(,"MessageGroupId":)", parts.group);
        append_string(json += R"(,"MessageDeduplicationId":)", parts.unique);
    }
    for (const auto& attribute : parts.attributes) {
        json += &attribute == parts.attributes.data() ? R"(,"MessageAttributes":{)" : ",";
        append_string(json, attribute.name);
        append_string(json += R"(:{"DataType":)", attribute.type);
        if (attribute.binary()) {
            append_string(json += R"(,"BinaryValue":)", to_base64(attribute.value));
        } else {
            append_string(json += R"(,"StringValue":)", attribute.value);
        }
        json += '}';
    }
    if (!parts.attributes.empty()) json += '}';
    return json;
}

/// The fields of a PublishBatch entry, but for its id and the prefix that numbers it.
std::string as_form(const Parts& parts) {
    std::string form;
    append_field(form, "Message", parts.body);
    if (!parts.group.empty()) {
        append_field(form, "MessageGroupId", parts.group);
        append_field(form, "MessageDeduplicationId", parts.unique);
    }
    int number = 0;
    for (const auto& attribute : parts.attributes) {
        const auto prefix = fmt::format("MessageAttributes.entry.{}.", ++number);
        append_field(form, prefix + "Name", attribute.name);
        append_field(form, prefix + "Value.DataType", attribute.type);
        if (attribute.binary()) {
            append_field(form, prefix + "Value.BinaryValue", to_base64(attribute.value));
        } else {
            append_field(form, prefix + "Value.StringValue", attribute.value);
        }
    }
    return form;
}

/// How much of our own a dead letter gives up, so that a message near the size limit can still be set aside.
enum class Shed : std::uint8_t { nothing, reason, all };

Entry encode_without(Shed shed, const driver::Outgoing& message, const Shape& shape, std::string_view unique) {
    auto record = message.record;
    if (shed == Shed::all) record.id = {};
    Entry entry;
    if (shape.fifo && is_lawful_group(record.key)) {
        entry.group = std::exchange(record.key, {});
    } else if (shape.fifo) {
        // With no key it is unordered, so it gets a group to itself and holds up no other.
        entry.group = fmt::format("{}{}", made_up_group, record.key.empty() ? unique : to_base64(sha256(record.key)));
    }

    Parts parts{record.body, entry.group, unique, {}, std::chrono::ceil<std::chrono::seconds>(message.delay)};
    auto& attributes = parts.attributes;
    std::string encoded;
    if (record.body.empty() || !is_lawful_text(record.body)) {
        parts.body = encoded = record.body.empty() ? "=" : to_base64(record.body);
        attributes.push_back({encoding_mark, "String", "base64"});
    }
    // The user's headers come first, because other programs read those.
    for (const auto& header : record.headers) {
        if (!marks::is_ours(header.name)) attributes.push_back(attribute_of(header));
    }
    for (const auto& header : record.headers) {
        const bool dropped = shed == Shed::all || (shed == Shed::reason && header.name == marks::reason);
        if (marks::is_ours(header.name) && !dropped) attributes.push_back(attribute_of(header));
    }
    for (const auto& [name, field] : field_marks) {
        if (!(record.*field).empty()) attributes.push_back(attribute_of({name, record.*field}));
    }
    std::string surplus;
    fit_attributes(attributes, surplus);
    if (shape.to_group && attributes.empty()) attributes.push_back({surplus_mark, "String", "[]"});

    entry.bytes = parts.body.size();
    for (const auto& [name, type, value] : attributes) entry.bytes += name.size() + type.size() + value.size();
    entry.text = shape.service == Service::sns ? as_form(parts) : as_json(parts);
    return entry;
}

/// Turns received messages into records whose bytes are in one arena.
class Reader {
public:
    explicit Reader(Arena& arena) : arena_(arena) {}

    driver::Incoming read(JsonView message, bool enveloped) {
        headers_.clear();
        record_ = {.body = arena_.keep(text_at(message, "Body")), .id = arena_.keep(text_at(message, "MessageId"))};
        driver::Incoming item;
        if (const auto system = message.find("Attributes")) {
            item.deliveries = parse_number<std::uint32_t>(text_at(*system, "ApproximateReceiveCount")).value_or(0);
            item.timestamp += 1ms * parse_number<std::int64_t>(text_at(*system, "SentTimestamp")).value_or(0);
            const auto group = text_at(*system, "MessageGroupId");
            if (!group.starts_with(made_up_group)) record_.key = arena_.keep(group);
        }
        bool bare = true;
        each_member(message.find("MessageAttributes"), [&](std::string_view name, JsonView value) {
            Attribute attribute{name, text_at(value, "DataType"), {}};
            attribute.value = text_at(value, attribute.binary() ? "BinaryValue" : "StringValue");
            add(attribute);
            bare = false;
        });
        // SNS gives an envelope no attributes, and we give some to all that we send straight to its queue.
        if (enveloped && bare) unwrap();
        item.record = record_;
        item.record.headers = arena_.keep(headers_);
        return item;
    }

private:
    void unwrap() {
        if (!is_json(record_.body)) return;
        const detail::ScratchJson document{record_.body};
        const auto envelope = document.root();
        if (text_at(envelope, "Type") != "Notification" || text_at(envelope, "Message").empty()) return;
        record_.body = arena_.keep(text_at(envelope, "Message"));
        if (const auto id = text_at(envelope, "MessageId"); !id.empty()) record_.id = arena_.keep(id);
        each_member(envelope.find("MessageAttributes"), [&](std::string_view name, JsonView value) {
            add({name, text_at(value, "Type"), text_at(value, "Value")});
        });
    }

    /// A mark that cannot be read stays a header, so that nothing is lost.
    void add(const Attribute& attribute) {
        if (attribute.name == surplus_mark && add_surplus(attribute.value)) return;
        const auto bytes = attribute.binary() ? from_base64(attribute.value) : std::nullopt;
        const auto value = arena_.keep(bytes ? *bytes : attribute.value);
        if (const auto body =
                attribute.name == encoding_mark && value == "base64" ? from_base64(record_.body) : std::nullopt) {
            record_.body = arena_.keep(*body);
            return;
        }
        for (const auto& [name, field] : field_marks) {
            if (attribute.name != name) continue;
            record_.*field = value;
            return;
        }
        const bool plain = attribute.type == "String" || attribute.type.empty();
        headers_.push_back({arena_.keep(attribute.name), value,
                            plain ? "" : arena_.keep(fmt::format("{}{}", native_tag, attribute.type))});
    }

    bool add_surplus(std::string_view json) {
        if (in_surplus_ || !json.starts_with('[') || !is_json(json)) return false;
        const detail::ScratchJson document{json};
        in_surplus_ = true;
        each_element(document.root(), [&](JsonView header) {
            auto name = from_base64(text_at(header, "name_base64")).value_or("");
            if (name.empty()) name = text_at(header, "name");
            if (!name.empty()) add({name, text_at(header, "type"), text_at(header, "value")});
        });
        in_surplus_ = false;
        return true;
    }

    Arena& arena_;
    Record record_;
    std::vector<Header> headers_;
    bool in_surplus_ = false;
};

}  // namespace

Entry encode(const driver::Outgoing& message, const Shape& shape, std::string_view unique) {
    auto entry = encode_without(Shed::nothing, message, shape, unique);
    for (const auto shed : {Shed::reason, Shed::all}) {
        if (shape.dead && entry.bytes > shape.max_bytes) entry = encode_without(shed, message, shape, unique);
    }
    return entry;
}

Request send_request(Service service, std::string_view location, std::span<const Entry* const> entries) {
    auto request = service == Service::sns ? form_request(service, "PublishBatch", {{"TopicArn", location}})
                                           : queue_request("SendMessageBatch", location, R"("Entries":[)");
    auto& body = request.body;
    if (service == Service::sqs) body.pop_back();
    for (std::size_t i = 0; i < entries.size(); ++i) {
        if (service == Service::sqs) {
            body.append(fmt::format(R"({}{{"Id":"{}",)", i == 0 ? "" : ",", i)).append(entries[i]->text).append("}");
            continue;
        }
        const auto prefix = fmt::format("&PublishBatchRequestEntries.member.{}.", i + 1);
        body += fmt::format("{}Id={}", prefix, i);
        for (const auto field : split(std::string_view{entries[i]->text}.substr(1), '&')) (body += prefix) += field;
    }
    if (service == Service::sqs) body += "]}";
    request.patience = 10s + 1s * (body.size() / 100'000);  // No answer can come while it is still being sent.
    return request;
}

Request receive_request(std::string_view queue_url, std::size_t count, std::chrono::seconds wait,
                        std::chrono::seconds visibility) {
    auto request = queue_request(
        "ReceiveMessage", queue_url,
        fmt::format(R"("MaxNumberOfMessages":{},"WaitTimeSeconds":{},"VisibilityTimeout":{},)"
                    R"("MessageAttributeNames":["All"],)"
                    R"("MessageSystemAttributeNames":["ApproximateReceiveCount","SentTimestamp","MessageGroupId"])",
                    count, wait.count(), visibility.count()));
    request.patience += wait;
    return request;
}

Received read_received(std::string_view reply, bool enveloped, driver::Token first) {
    const detail::ScratchJson document{reply};
    auto storage = std::make_shared<BatchStorage>(reply.size());
    Reader reader{storage->arena};
    Received received;
    each_element(document.root().find("Messages"), [&](JsonView message) {
        storage->items.emplace_back(reader.read(message, enveloped)).token = first;
        ++first.sequence;
        received.handles.emplace_back(text_at(message, "ReceiptHandle"));
    });
    received.batch = batch_of(std::move(storage));
    return received;
}

}  // namespace millrace::aws
