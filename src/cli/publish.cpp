#include <millrace/codec.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <fstream>
#include <iostream>
#include <limits>
#include <system_error>
#include <utility>

#include "commands.hpp"

namespace millrace {
namespace {

/// JSON that is sent exactly as it was typed.
struct JsonText {
    std::string_view text;
};

}  // namespace

template <>
struct Codec<JsonText> {
    static constexpr std::string_view content_type = "application/json";
    static std::string encode(const JsonText& json) { return std::string{json.text}; }
};

namespace cli {
namespace {

struct Publish {
    std::string name;
    std::optional<std::string> body, file;  ///< With neither, each line of stdin is a message.
    std::vector<std::string> headers;
    std::optional<std::string> event;
    std::string version;
    PublishOptions options;
};

[[noreturn]] void refuse(const std::string& why) { throw Error{ErrorCode::invalid_argument, why}; }

/// Without what an editor may have saved around it.
std::string_view clean(std::string_view text) {
    if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) refuse("it is UTF-16; save it as UTF-8");
    if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
    return text.substr(0, text.find_last_not_of("\r\n") + 1);
}

std::string_view content_type_of(std::string_view body) {
    const auto start = body.find_first_not_of(" \t\r\n");
    if (start != std::string_view::npos && start == body.find_first_of("{[\"") && is_json(body)) {
        return "application/json";
    }
    return is_utf8(body) ? "text/plain" : "application/octet-stream";
}

std::string read_file(const std::string& path) {
    std::ifstream file{path, std::ios::binary};
    std::string contents;
    for (std::array<char, 65536> block{}; file.read(block.data(), block.size()).gcount() > 0;)
        contents.append(block.data(), file.gcount());
    if (!file.eof()) refuse(fmt::format("cannot read {}: {}", path, std::generic_category().message(errno)));
    return contents;
}

/// Sends bodies as the flags say.
class Sender {
public:
    Sender(const Publish& command, const Target& target)
        : command_(command), handle_(target.for_publishing(command.name)), options_(command.options) {
        for (const auto& header : command.headers) {
            const auto equals = header.find('=');
            if (equals == std::string::npos) refuse("--header takes NAME=VALUE");
            options_.headers[header.substr(0, equals)] = header.substr(equals + 1);
        }
        event_options_ = {command.version,      options_.key,      options_.headers, options_.delay,     options_.id,
                          options_.routing_key, options_.priority, options_.unique,  options_.unique_for};
        // A group that is named gets these messages even if it has never run.
        if (!target.group.empty()) handle_.declare();
    }

    void send(std::string_view body, PublishCallback done = {}) {
        if (!command_.event) {
            if (command_.options.content_type.empty()) options_.content_type = content_type_of(body);
            handle_.publish_async(body, options_, std::move(done));
            return;
        }
        const auto payload = clean(body);
        if (!is_json(payload)) refuse("with --event the body must be JSON, and it is not");
        handle_.publish_event_async(*command_.event, JsonText{payload}, event_options_, std::move(done));
    }

    void flush() const { handle_.flush(); }

private:
    const Publish& command_;
    Handle handle_;
    PublishOptions options_;
    EventOptions event_options_;
};

/// The lines of stdin, which may end in LF, CRLF or CR.
class Lines {
public:
    /// It lasts until the next call.
    std::optional<std::string_view> next() {
        if (rest_.empty() && !std::getline(std::cin, text_)) return std::nullopt;
        if (rest_.empty()) rest_ = text_;
        const auto line = rest_.substr(0, rest_.find('\r'));
        rest_.remove_prefix(std::min(line.size() + 1, rest_.size()));
        return line;
    }

private:
    std::string text_;
    std::string_view rest_;
};

/// Stops at the first line that fails, and says how many got through.
void send_lines(Sender& sender) {
    struct {
        std::size_t confirmed = 0, failed_line = 0;
        std::optional<Error> error;
        std::atomic<bool> failed = false;

        void fail(std::size_t line, const Error& why) {
            if (error && failed_line < line) return;
            failed_line = line;
            error = why;
            failed = true;
        }
    } tally;

    Lines lines;
    bool first = true;
    for (std::size_t line = 1; !tally.failed; ++line) {
        const auto text = lines.next();
        if (!text) break;
        try {
            const auto body = clean(*text);
            if (body.find_first_not_of(" \t") == std::string_view::npos) continue;
            if (std::exchange(first, false) && (body == "{" || body == "[")) {
                refuse(
                    "each line is a message, and this JSON spans lines; use --file for one message, or jq -c for many");
            }
            sender.send(body, [&tally, line](const Error* error) {
                if (error != nullptr) return tally.fail(line, *error);
                ++tally.confirmed;
            });
        } catch (const Error& error) {
            sender.flush();
            tally.fail(line, error);
        }
    }
    sender.flush();
    if (tally.error) {
        throw tally.error->with_context(
            fmt::format("{} published, but line {} failed", tally.confirmed, tally.failed_line));
    }
    if (std::cin.bad())
        throw Error{ErrorCode::unavailable, fmt::format("{} published, but then stdin failed", tally.confirmed)};
}

void send_all(const Publish& publish, const Target& target) {
    Sender sender{publish, target};
    if (!publish.body && !publish.file) return send_lines(sender);
    sender.send(publish.body ? *publish.body : read_file(*publish.file));
    sender.flush();
}

}  // namespace

void add_publish(Command program) {
    auto command = program.subcommand("publish", "Publish BODY, a file, or each line of stdin",
                                      R"(millrace publish orders '{"id":1}' --key customer-7)");
    auto& publish = command.state<Publish>();
    auto& options = publish.options;
    command.text("NAME", publish.name, "The queue or topic").required();
    const auto body = command.text("BODY", publish.body, "The message");
    command.text("--file PATH", publish.file, "Send this file's bytes as one message").excludes(body);
    command.texts("--header K=V", publish.headers, "Add a header; may be repeated");
    command.text("--key K", options.key, "What the message is about");
    command.text("--id ID", options.id, "Its id (a new one)");
    command.duration("--delay TIME", options.delay, "Deliver it no sooner than this, as in 5s");
    command.text("--routing-key K", options.routing_key, "What a topic's bindings match");
    command.number(
        "--priority N", std::numeric_limits<int>::min(), std::numeric_limits<int>::max(),
        [&options](auto priority) { options.priority = static_cast<int>(priority); }, "Higher goes first (0)");
    const auto unique =
        command.text("--unique KEY", options.unique, "Drop it if one with this key is waiting or running").filled();
    command.duration("--unique-for TIME", options.unique_for, "Hold that key for at least this long").needs(unique);
    const auto event =
        command.text("--event E", publish.event, "Publish this event, with the body as its JSON payload");
    command.text("--event-version V", publish.version, "The event's version").needs(event);
    command.text("--content-type TYPE", options.content_type, "The body's type (JSON, text or bytes, as it looks)")
        .excludes(event);
    command.run([&publish, &target = command.target()] { send_all(publish, target); });
}

}  // namespace cli
}  // namespace millrace
