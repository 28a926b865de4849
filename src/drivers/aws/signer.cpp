#include "drivers/aws/signer.hpp"

#include <fmt/core.h>

#include "core/digits.hpp"
#include "core/text.hpp"
#include "drivers/aws/encoding.hpp"

namespace millrace::aws {
namespace {

/// A few days' worth, for three services.
constexpr std::size_t most_keys = 8;

std::string_view header_name(std::string_view header) { return header.substr(0, header.find(':')); }

}  // namespace

const std::string& Signer::key_for(const std::string& secret, const std::string& scope) {
    if (secret != secret_ || keys_.size() > most_keys) {
        keys_.clear();
        secret_ = secret;
    }
    if (const auto found = keys_.find(scope); found != keys_.end()) return found->second;
    auto key = "AWS4" + secret;
    for (const auto part : split(scope, '/')) key = hmac_sha256(key, part);
    return keys_[scope] = std::move(key);
}

void Signer::sign(HttpRequest& request, const Credentials& credentials, std::string_view region,
                  std::string_view service, Timestamp now) {
    const auto address = std::string_view{request.url}.substr(request.url.find("//") + 2);
    const auto host = address.substr(0, address.find('/'));
    auto time = format_timestamp(now);
    time.erase(time.find('.')).push_back('Z');
    std::erase_if(time, [](char c) { return c == '-' || c == ':'; });
    const auto scope = fmt::format("{}/{}/{}/aws4_request", time.substr(0, time.find('T')), region, service);

    auto& headers = request.headers;
    headers.push_back(fmt::format("Host: {}", host));
    headers.push_back("X-Amz-Date: " + time);
    if (!credentials.token.empty()) headers.push_back("X-Amz-Security-Token: " + credentials.token);

    std::map<std::string, std::string_view> sorted;
    for (const std::string_view header : headers) {
        const auto name = header_name(header);
        sorted.emplace(lower(name), trim(header.substr(name.size() + 1)));
    }
    auto canonical = fmt::format("POST\n{}\n\n", address.substr(host.size()));
    std::string names;
    for (const auto& [name, value] : sorted) {
        canonical.append(name).append(":").append(value).append("\n");
        names.append(names.empty() ? "" : ";").append(name);
    }
    canonical.append("\n").append(names).append("\n").append(to_hex(sha256(request.body)));

    const auto statement = fmt::format("AWS4-HMAC-SHA256\n{}\n{}\n{}", time, scope, to_hex(sha256(canonical)));
    headers.push_back(fmt::format("Authorization: AWS4-HMAC-SHA256 Credential={}/{}, SignedHeaders={}, Signature={}",
                                  credentials.key_id, scope, names,
                                  to_hex(hmac_sha256(key_for(credentials.secret, scope), statement))));
}

}  // namespace millrace::aws
