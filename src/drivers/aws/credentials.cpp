#include "drivers/aws/credentials.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ctime>
#include <thread>

#include "core/random_name.hpp"
#include "core/text.hpp"
#include "drivers/aws/credential_process.hpp"
#include "drivers/aws/profiles.hpp"
#include "net/backoff.hpp"

namespace millrace::aws {
namespace {

using namespace std::chrono_literals;
using Method = HttpRequest::Method;
using Found = std::optional<Credentials>;

constexpr int longest_role_chain = 16;

/// As botocore does. A fleet that starts at once is throttled by STS, and a first login that fails is fatal.
constexpr int most_tries = 3;

[[noreturn]] void deny(const std::string& why) { throw Error{ErrorCode::denied, why}; }

/// Text that goes into a header must not be able to end it.
std::string one_line(std::string_view what, std::string_view text) {
    text = trim(text);
    if (printable(text) != text) deny(fmt::format("{} has a control character", what));
    return std::string{text};
}

Timestamp parse_time(std::string_view source, const std::string& text) {
    std::tm time{};
    const char* end = strptime(text.c_str(), "%Y-%m-%dT%H:%M:%S", &time);
    if (end == nullptr) deny(fmt::format("{} gave an Expiration that is not an ISO 8601 time", source));
    const std::string_view rest = end;
    if (const auto sign = rest.find_first_of("+-"); sign != std::string_view::npos) strptime(end + sign, "%z", &time);
    const std::chrono::seconds offset{time.tm_gmtoff};
    return Timestamp{std::chrono::seconds{timegm(&time)} - offset};
}

/// Empty if there is neither half of a key.
Found keys_in(std::string_view source, const Fields& fields, const char* id, const char* secret, const char* token) {
    const auto read = [&](const char* name) { return one_line(name, value_of(fields, name)); };
    Credentials keys{read(id), read(secret), read(token)};
    if (keys.key_id.empty() && keys.secret.empty()) return std::nullopt;
    if (keys.key_id.empty() || keys.secret.empty()) deny(fmt::format("{} needs both {} and {}", source, id, secret));
    return keys;
}

/// Reads the answer of STS, a process, a container or an instance.
Credentials issued_by(std::string_view source, const Fields& fields) {
    auto keys =
        keys_in(source, fields, "AccessKeyId", "SecretAccessKey", fields.contains("Token") ? "Token" : "SessionToken");
    if (!keys) deny(fmt::format("{} gave no AccessKeyId and SecretAccessKey", source));
    if (const auto text = value_of(fields, "Expiration"); !text.empty()) keys->expires = parse_time(source, text);
    if (keys->expires && *keys->expires <= Clock{}.wall()) {
        throw Error{ErrorCode::unavailable, fmt::format("{} gave credentials that have expired", source)};
    }
    return *keys;
}

/// One pass over the sources.
class Search {
public:
    Search(const Settings& settings, std::stop_token stop) : settings_(settings), stop_(std::move(stop)) {}

    Found from_environment() const {
        return keys_in("the environment", settings_.environment, "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY",
                       variable("AWS_SESSION_TOKEN").empty() ? "AWS_SECURITY_TOKEN" : "AWS_SESSION_TOKEN");
    }

    Found from_profiles() {
        profiles_ = read_profiles(settings_.environment);
        auto name = variable("AWS_DEFAULT_PROFILE");
        if (name.empty()) name = variable("AWS_PROFILE");
        if (name.empty()) name = profiles_.try_emplace("default").first->first;
        return from_profile(name, 0);
    }

    Found from_container() const {
        const auto url = container_credentials_url(settings_.environment);
        if (url.empty()) return std::nullopt;
        const auto file = variable("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE");
        constexpr std::string_view what = "the container's token";
        const auto token =
            one_line(what, file.empty() ? variable("AWS_CONTAINER_AUTHORIZATION_TOKEN") : read_file(what, file));
        constexpr std::string_view source = "the container's credential service";
        return issued_by(source, json_fields(ask(source, Method::get, url, "Authorization", token)));
    }

    Found from_instance() const {
        const auto base = instance_metadata_url(settings_.environment);
        if (base.empty()) return std::nullopt;
        constexpr std::string_view source = "the instance metadata service";
        const auto token = one_line(
            source, ask(source, Method::put, base + "latest/api/token", "X-aws-ec2-metadata-token-ttl-seconds", "60"));
        const auto get = [&](std::string_view role) {
            const auto url = fmt::format("{}latest/meta-data/iam/security-credentials/{}", base, role);
            return ask(source, Method::get, url, "X-aws-ec2-metadata-token", token);
        };
        const std::string role{trim(get(""))};
        if (role.empty() || !is_word(role, "+=,.@_-")) deny("this instance has no role");
        return issued_by(source, json_fields(get(role)));
    }

private:
    std::string variable(std::string_view name) const { return value_of(settings_.environment, name); }

    std::string ask(std::string_view source, Method method, const std::string& url, std::string_view header,
                    const std::string& value) const {
        HttpRequest request{.method = method, .url = url, .patience = 2s, .direct = true};
        if (!value.empty()) request.headers.push_back(fmt::format("{}: {}", header, value));
        auto reply = settings_.fetch(std::move(request), stop_);
        if (reply.failure) throw reply.failure->with_context(fmt::format("cannot reach {}", source));
        if (reply.status == 200) return std::move(reply.body);
        throw Error{reply.status >= 500 || reply.status == 429 ? ErrorCode::unavailable : ErrorCode::denied,
                    fmt::format("{} answered with HTTP status {}", source, reply.status)};
    }

    /// `depth` counts the roles that are to be assumed with what this finds.
    Found from_profile(const std::string& name, int depth) const {
        const auto label = "AWS profile " + quote(name);
        const auto found = profiles_.find(name);
        if (found == profiles_.end()) deny(label + " is in neither the config file nor the credentials file");
        const auto& profile = found->second;
        const auto keys = [&](const Fields& fields) {
            return keys_in(label, fields, "aws_access_key_id", "aws_secret_access_key", "aws_session_token");
        };
        const auto refuse_if_set = [&](const char* setting, std::string_view what) {
            if (profile[setting].empty()) return;
            deny(
                fmt::format("{} uses {}, which Millrace cannot; give another profile \"credential_process = aws "
                            "configure export-credentials --profile {}\" and name it in AWS_PROFILE",
                            label, what, printable(name)));
        };

        // A profile may hold both a role and the keys to assume it with.
        const bool lends_keys = depth > 0 && !profile["aws_access_key_id"].empty();
        if (!profile["role_arn"].empty() && profile["web_identity_token_file"].empty() && !lends_keys) {
            refuse_if_set("mfa_serial", "MFA");
            return assume_role(label, profile, depth);
        }
        if (auto credentials = from_web_identity(profile, depth == 0)) return credentials;
        for (const char* setting : {"sso_session", "sso_start_url", "sso_account_id"}) refuse_if_set(setting, "SSO");
        if (auto credentials = keys(profile.credentials)) return credentials;
        refuse_if_set("login_session", "aws login");
        if (const auto command = profile["credential_process"]; !command.empty()) {
            return issued_by("credential_process", json_fields(run_credential_process(command, stop_)));
        }
        return keys(profile.config);
    }

    Credentials assume_role(const std::string& label, const Profile& profile, int depth) const {
        const auto parent = profile["source_profile"];
        const auto source = profile["credential_source"];
        if (parent.empty() == source.empty()) deny(label + " needs one of source_profile and credential_source");
        if (depth == longest_role_chain) deny(label + " is in a loop of source_profile settings");
        const auto keys = !parent.empty() ? from_profile(parent, depth + 1) : from_named_source(source);
        if (!keys) deny(fmt::format("{} has no credentials in its source, {}", label, quote(parent + source)));
        return ask_sts(form_request(Service::sts, "AssumeRole",
                                    {{"RoleArn", profile["role_arn"]},
                                     {"RoleSessionName", session_name(profile["role_session_name"])},
                                     {"ExternalId", profile["external_id"]},
                                     {"DurationSeconds", profile["duration_seconds"]}}),
                       &*keys, keys->token);
    }

    Found from_named_source(const std::string& source) const {
        if (lower(source) == "environment") return from_environment();
        if (lower(source) == "ecscontainer") return from_container();
        if (lower(source) == "ec2instancemetadata") return from_instance();
        deny(unknown_choice("credential_source", source, {"Environment", "EcsContainer", "Ec2InstanceMetadata"}));
    }

    Found from_web_identity(const Profile& profile, bool with_environment) const {
        const auto setting = [&](const char* in_environment, const char* in_profile) {
            return with_environment && !variable(in_environment).empty() ? variable(in_environment)
                                                                         : profile[in_profile];
        };
        const auto file = setting("AWS_WEB_IDENTITY_TOKEN_FILE", "web_identity_token_file");
        if (file.empty()) return std::nullopt;
        const auto role = setting("AWS_ROLE_ARN", "role_arn");
        if (role.empty()) deny("a web identity token needs a role; set AWS_ROLE_ARN or role_arn");
        const std::string token{trim(read_file("the web identity token", file))};
        const auto session = session_name(setting("AWS_ROLE_SESSION_NAME", "role_session_name"));
        return ask_sts(form_request(Service::sts, "AssumeRoleWithWebIdentity",
                                    {{"RoleArn", role}, {"RoleSessionName", session}, {"WebIdentityToken", token}}),
                       nullptr, token);
    }

    static std::string session_name(const std::string& given) {
        return given.empty() ? "millrace-" + random_name() : given;
    }

    Credentials ask_sts(const Request& request, const Credentials* keys, std::string_view secret) const {
        Signer signer;
        const auto reply = read_reply(settings_.fetch(to_http(request, settings_, keys, signer), stop_), Service::sts,
                                      request.action, settings_, {secret});
        if (reply.error) throw Error{reply.error->code(), reply.error->what()};
        return issued_by("STS", xml_fields(reply.body, "Credentials"));
    }

    const Settings& settings_;
    std::stop_token stop_;
    Profiles profiles_;
};

}  // namespace

Credentials CredentialChain::find(const std::stop_token& stop) {
    net::Backoff backoff;
    for (int tries = 1;; ++tries) {
        try {
            return find_once(stop, tries == most_tries);
        } catch (const Error& error) {
            if (!error.retryable() || tries == most_tries || stop.stop_requested()) throw;
        }
        std::this_thread::sleep_for(backoff.next());
    }
}

Credentials CredentialChain::find_once(const std::stop_token& stop, bool last_try) {
    Search search{*settings_, stop};
    if (auto found = search.from_environment()) return *found;
    if (auto found = search.from_profiles()) {
        from_profile_ = true;
        return *found;
    }
    if (from_profile_) deny("the AWS profile no longer has credentials");
    if (auto found = search.from_container()) return *found;

    const std::string none =
        "found no AWS credentials; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY or AWS_PROFILE, or give this "
        "machine a role";
    try {
        if (auto found = search.from_instance()) return *found;
    } catch (const Error& error) {
        const auto why = fmt::format("{} ({})", none, error.what());
        if (error.retryable() && !last_try) throw Error{error.code(), why};
        deny(why);
    }
    deny(none);
}

std::string container_credentials_url(const Fields& environment) {
    const auto path = value_of(environment, "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI");
    auto text =
        path.empty() ? value_of(environment, "AWS_CONTAINER_CREDENTIALS_FULL_URI") : "http://169.254.170.2" + path;
    if (text.empty()) return text;
    const auto url = Url::parse(text);
    const auto host = url.hosts.size() == 1 && !url.user ? url.hosts[0].name : "";
    const bool local =
        is_loopback(host) || host == "169.254.170.2" || host == "169.254.170.23" || host == "fd00:ec2::23";
    if (host.empty() || (url.scheme != "https" && !(url.scheme == "http" && local))) {
        deny("the container's credentials URI must use https, or be on loopback or the address of ECS or EKS");
    }
    return text;
}

std::string instance_metadata_url(const Fields& environment) {
    if (lower(value_of(environment, "AWS_EC2_METADATA_DISABLED")) == "true") return "";
    if (const auto url = value_of(environment, "AWS_EC2_METADATA_SERVICE_ENDPOINT"); !url.empty()) {
        return url.ends_with('/') ? url : url + '/';
    }
    const bool six = lower(value_of(environment, "AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE")) == "ipv6";
    return six ? "http://[fd00:ec2::254]/" : "http://169.254.169.254/";
}

}  // namespace millrace::aws
