#include "drivers/aws/settings.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "core/refuse.hpp"
#include "core/text.hpp"

namespace millrace::aws {
namespace {

using namespace std::chrono_literals;

struct Partition {
    std::string_view region_prefix, name, domain;
};

const Partition& partition_of(std::string_view region) {
    static constexpr std::array<Partition, 8> partitions{{
        {"cn-", "aws-cn", "amazonaws.com.cn"},
        {"eusc-", "aws-eusc", "amazonaws.eu"},
        {"eu-isoe-", "aws-iso-e", "cloud.adc-e.uk"},
        {"us-gov-", "aws-us-gov", "amazonaws.com"},
        {"us-iso-", "aws-iso", "c2s.ic.gov"},
        {"us-isob-", "aws-iso-b", "sc2s.sgov.gov"},
        {"us-isof-", "aws-iso-f", "csp.hci.ic.gov"},
        {"", "aws", "amazonaws.com"},
    }};
    return *std::ranges::find_if(partitions, [&](const auto& each) { return region.starts_with(each.region_prefix); });
}

Endpoint parse_endpoint(std::string_view what, std::string_view text) {
    // A signature covers the path, so that must need no escapes and no tidying.
    const auto url = is_http(text) && is_word(text, ":/.-_[]") ? Url::parse(text) : Url{};
    const bool plain = is_word(url.path, "/.-_") && url.path.find("//") == npos && url.path.find("/.") == npos;
    // The text stays out of the error: it may hold a login.
    if (url.hosts.size() != 1 || !plain)
        refuse(fmt::format("{} must be like https://host:port, with no login or query, and a plain path if any", what));
    return {fmt::format("{}{}", text, url.path.empty() ? "/" : ""), is_loopback(url.hosts[0].name)};
}

/// Each of AWS's own hosts, such as a VPC endpoint, has the one service that it is named for.
bool is_for_another(Service service, const Endpoint& endpoint) {
    const auto host = lower(Url::parse(endpoint.url).hosts[0].name);
    if (host.find(".amazonaws.") == npos && !host.ends_with(".api.aws")) return false;
    return std::ranges::any_of(split(host, '.'), [&](std::string_view label) {
        if (label.ends_with("-fips")) label.remove_suffix(5);
        return (label == "sqs" || label == "sns") && label != name_of(service);
    });
}

Endpoint endpoint_of(Service service, const char* variable, const Url& url, const Settings& settings) {
    const auto given = url.parameter("endpoint");
    const bool ignored = lower(value_of(settings.environment, "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS")) == "true";
    const auto configured = [&](const char* name) { return ignored ? "" : value_of(settings.environment, name); };
    // An endpoint that is meant for the queues may know nothing of STS.
    if (given && (service != Service::sts || configured(variable).empty())) {
        if (auto endpoint = parse_endpoint("endpoint", *given); !is_for_another(service, endpoint)) return endpoint;
    }
    for (const char* name : {variable, "AWS_ENDPOINT_URL"}) {
        if (const auto text = configured(name); !text.empty()) return parse_endpoint(name, text);
    }
    const auto& partition = partition_of(settings.region);
    // GovCloud's usual hosts are its FIPS ones.
    const bool fips =
        lower(value_of(settings.environment, "AWS_USE_FIPS_ENDPOINT")) == "true" && partition.name != "aws-us-gov";
    return {
        fmt::format("https://{}{}.{}.{}/", name_of(service), fips ? "-fips" : "", settings.region, partition.domain)};
}

std::string region_of(const Url& url, const Fields& environment) {
    if (url.user || url.password) refuse_url("keys do not go in it; set AWS_ACCESS_KEY_ID or AWS_PROFILE");
    auto region = url.hosts.empty() ? value_of(environment, "AWS_REGION") : url.hosts[0].name;
    if (region.empty()) region = value_of(environment, "AWS_DEFAULT_REGION");
    const bool more = url.hosts.size() > 1 || (!url.hosts.empty() && url.hosts[0].port) || url.path.size() > 1;
    if (region.empty() || more || !is_word(region, "-")) {
        refuse_url(fmt::format("it takes a region, as in {0}://eu-west-1 or {0}://eu-west-1?endpoint=http://host:port",
                               url.scheme));
    }
    return lower(region);
}

}  // namespace

std::string_view name_of(Service service) {
    return service == Service::sqs ? "sqs" : service == Service::sns ? "sns" : "sts";
}

const Endpoint& Settings::endpoint(Service service) const {
    return service == Service::sqs ? sqs : service == Service::sns ? sns : sts;
}

std::string_view Settings::partition() const { return partition_of(region).name; }

Fields current_environment() {
    Fields fields;
    for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
        const std::string_view text = *entry;
        const auto equals = text.find('=');
        if (equals == npos || !(text.starts_with("AWS_") || text.starts_with("HOME="))) continue;
        fields.emplace(text.substr(0, equals), text.substr(equals + 1));
    }
    // A service often has no HOME, and without its profiles would become the machine's role.
    passwd user{};
    passwd* found = nullptr;
    std::array<char, 4096> strings{};
    if (!fields.contains("HOME")) getpwuid_r(getuid(), &user, strings.data(), strings.size(), &found);
    if (found != nullptr) fields.emplace("HOME", found->pw_dir);
    return fields;
}

Settings settings_of(const Url& url, Fields environment) {
    url.allow_only({"endpoint", "queue", "envelope", "poll_wait", "ca_file"});
    Settings settings{.region = region_of(url, environment), .environment = std::move(environment)};
    settings.sqs = endpoint_of(Service::sqs, "AWS_ENDPOINT_URL_SQS", url, settings);
    settings.sns = endpoint_of(Service::sns, "AWS_ENDPOINT_URL_SNS", url, settings);
    settings.sts = endpoint_of(Service::sts, "AWS_ENDPOINT_URL_STS", url, settings);
    settings.ca_file = url.parameter("ca_file").value_or(value_of(settings.environment, "AWS_CA_BUNDLE"));
    if (const auto queue = url.parameter("queue")) {
        queue_named(*queue, settings);
        settings.group_queue = *queue;
    }
    if (const auto envelope = url.parameter("envelope")) {
        if (*envelope != "sns" && *envelope != "raw") {
            refuse_url(unknown_choice("envelope", *envelope, {"raw", "sns"}));
        }
        settings.envelope = *envelope == "sns";
    }
    if (const auto text = url.parameter("poll_wait")) {
        const auto wait = parse_duration(*text);
        settings.poll_wait = std::chrono::floor<std::chrono::seconds>(wait);
        if (wait != settings.poll_wait || wait < 1s || wait > 20s) {
            refuse_url(fmt::format("poll_wait is {}, but must be whole seconds from 1s to 20s", quote(*text)));
        }
    }
    return settings;
}

bool is_http(std::string_view text) { return text.starts_with("http://") || text.starts_with("https://"); }

bool is_loopback(std::string_view host) {
    in_addr address{};
    if (inet_pton(AF_INET, std::string{host}.c_str(), &address) == 1) return host.starts_with("127.");
    return host == "localhost" || host == "::1";
}

}  // namespace millrace::aws
