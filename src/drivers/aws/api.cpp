#include "drivers/aws/api.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/text.hpp"

namespace millrace::aws {
namespace {

constexpr std::size_t longest_words = 400;

/// By name first, because AWS sends some throttling as 400 or 403.
ErrorCode classify(std::string_view name, long status) {
    const auto code = lower(name);
    const auto has = [&](std::initializer_list<std::string_view> parts) {
        return std::ranges::any_of(parts, [&](auto part) { return code.find(part) != npos; });
    };
    if (has({"throttl", "toomanyrequests", "requestlimitexceeded", "bandwidthlimit", "slowdown", "overlimit"}) ||
        code == "limitexceededexception" || status == 429) {
        return ErrorCode::full;
    }
    if (has({"expiredtoken", "requesttimeout", "priorrequest", "queuedeletedrecently", "idpcommunication",
             "concurrentaccess"})) {
        return ErrorCode::unavailable;
    }
    if (has({"queuedoesnotexist", "nonexistentqueue"}) || code == "notfound") return ErrorCode::not_found;
    if (has({"accessdenied", "authorizationerror", "notauthorized", "signature", "clienttoken", "unrecognizedclient",
             "invalidsecurity", "identitytoken", "kms"})) {
        return ErrorCode::denied;
    }
    if (has({"toolong"}) || status == 413) return ErrorCode::too_large;
    if (status >= 500 || status == 408) return ErrorCode::unavailable;
    return status == 401 || status == 403 ? ErrorCode::denied : ErrorCode::invalid_argument;
}

Error refusal(std::string_view code, std::string_view words, long status) {
    auto text = code.empty() ? fmt::format("HTTP status {}", status) : printable(clip(code, longest_words));
    words = trim(words);
    if (!words.empty()) text += ": " + printable(clip(words.substr(0, words.find('\n')), longest_words));
    if (code == "SignatureDoesNotMatch" || code == "InvalidSignatureException")
        text += "; check the secret key and this machine's clock";
    if (code.starts_with("AccessDenied") || code == "AuthorizationError")
        text +=
            "; allow the action in this identity's IAM policy, and in the resource's own if it is another account's";
    const Error error{classify(code, status), text};
    return status >= 500 ? error.with_unknown_outcome() : error;
}

/// `Code` and `Message`, from either protocol.
Fields error_in(std::string_view body) {
    if (!trim(body).starts_with('{')) return xml_fields(body, "Error");
    auto fields = json_fields(body);
    const auto type = value_of(fields, "__type");
    const auto name = type.substr(0, type.find(':'));
    fields["Code"] = name.substr(name.find('#') + 1);
    fields.emplace("Message", value_of(fields, "message"));
    return fields;
}

/// Calls `note(id, error)` for each entry that the reply names.
template <class Note>
void read_entries(const std::string& body, Service service, Note note) {
    const auto failure = [](std::string_view code, std::string_view words, bool ours) {
        return refusal(code, words, ours ? 400 : 500);
    };
    if (service == Service::sns) {
        for (auto& entry : xml_list(body, "Successful")) note(entry["Id"], std::nullopt);
        for (auto& entry : xml_list(body, "Failed")) {
            note(entry["Id"], failure(entry["Code"], entry["Message"], entry["SenderFault"] == "true"));
        }
        return;
    }
    const detail::ScratchJson document{body};
    each_element(document.root().find("Successful"), [&](JsonView entry) { note(text_at(entry, "Id"), std::nullopt); });
    each_element(document.root().find("Failed"), [&](JsonView entry) {
        const auto fault = entry.find("SenderFault");
        const bool ours = fault && fault->dump() == "true";
        note(text_at(entry, "Id"), failure(text_at(entry, "Code"), text_at(entry, "Message"), ours));
    });
}

}  // namespace

Request form_request(Service service, std::string_view action,
                     std::initializer_list<std::pair<std::string_view, std::string_view>> fields) {
    Request request{service, action, fmt::format("Action={}", action)};
    append_field(request.body, "Version", service == Service::sns ? "2010-03-31" : "2011-06-15");
    for (const auto& [name, value] : fields) {
        if (!value.empty()) append_field(request.body, name, value);
    }
    return request;
}

Request queue_request(std::string_view action, std::string_view queue_url, std::string_view members) {
    Request request{Service::sqs, action, R"({"QueueUrl":)"};
    append_string(request.body, queue_url);
    request.body.append(",").append(members).append("}");
    return request;
}

HttpRequest to_http(Request request, const Settings& settings, const Credentials* credentials, Signer& signer) {
    const auto& endpoint = settings.endpoint(request.service);
    HttpRequest http{.url = endpoint.url,
                     .body = std::move(request.body),
                     .patience = request.patience,
                     .direct = endpoint.loopback,
                     .ca_file = settings.ca_file};
    if (request.service == Service::sqs) {
        http.headers = {"Content-Type: application/x-amz-json-1.0",
                        fmt::format("X-Amz-Target: AmazonSQS.{}", request.action)};
    } else {
        http.headers = {"Content-Type: application/x-www-form-urlencoded; charset=utf-8"};
    }
    if (credentials != nullptr)
        signer.sign(http, *credentials, settings.region, name_of(request.service), Clock{}.wall());
    return http;
}

Reply read_reply(HttpReply reply, Service service, std::string_view action, const Settings& settings,
                 std::initializer_list<std::string_view> secrets) {
    if (reply.failure) {
        return {.error = reply.failure->with_context("cannot reach " + settings.endpoint(service).url)};
    }
    if (reply.status == 200) return {.body = std::move(reply.body)};
    auto fields = error_in(reply.body);
    auto& words = fields["Message"];
    for (const auto secret : secrets) {
        if (secret.empty()) continue;
        for (auto at = words.find(secret); at != npos; at = words.find(secret, at + 3)) {
            words.replace(at, secret.size(), "...");
        }
    }
    const auto context = fmt::format("{}:{} failed", name_of(service), action);
    return {.error = refusal(fields["Code"], words, reply.status).with_context(context),
            .code = fields["Code"],
            .stale = fields["Code"] == "RequestExpired" || words.starts_with("Signature expired")};
}

std::vector<std::optional<Error>> read_batch(const Reply& reply, Service service, std::size_t entries) {
    static const auto unanswered =
        Error{ErrorCode::unavailable, "the reply to a batch left an entry out"}.with_unknown_outcome();
    std::vector<std::optional<Error>> results(entries, reply.error.value_or(unanswered));
    if (reply.error) return results;
    try {
        read_entries(reply.body, service, [&](std::string_view id, std::optional<Error> error) {
            if (const auto i = parse_number<std::size_t>(id); i && *i < entries) results[*i] = std::move(error);
        });
    } catch (const Error&) {
        // A reply that is not JSON answers for no entry.
    }
    return results;
}

}  // namespace millrace::aws
