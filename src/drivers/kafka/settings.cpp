#include "drivers/kafka/settings.hpp"

#include <millrace/error.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <mutex>

#include "core/clock.hpp"
#include "core/refuse.hpp"
#include "core/text.hpp"

namespace millrace::kafka {
namespace {

using namespace std::chrono_literals;

/// A setting that is not the URL's to choose.
struct Reserved {
    std::string_view names;    // Split by spaces, as are the values.
    std::string_view allowed;  // The values that change nothing.
    std::string_view why;
};

constexpr std::array reserved{
    Reserved{"acks request.required.acks", "all -1", "a confirmed message must be on every in-sync replica"},
    Reserved{"enable.idempotence", "true", "a retry could then repeat or reorder messages"},
    Reserved{"enable.auto.offset.store enable.auto.commit auto.commit.enable", "false",
             "an offset is committed only once its handler has finished"},
    Reserved{"group.id", "", "a queue is read by the group of its own name; for another, use a topic with a group"},
    Reserved{"auto.offset.reset", "earliest smallest beginning", "it would skip records; use the handle's start_from"},
    Reserved{"bootstrap.servers metadata.broker.list", "", "list the hosts after kafka://"},
    Reserved{"message.timeout.ms delivery.timeout.ms", "", "use publish_timeout"},
    Reserved{"allow.auto.create.topics", "false", "missing topics are created unless the URL has declare=false"},
    Reserved{"transactional.id", "", "publishing does not use transactions"},
    Reserved{"delivery.report.only.error", "false", "every publish waits for its report"},
    Reserved{"enable.partition.eof", "true", "it tells a consumer that it has read everything"},
    Reserved{"queuing.strategy", "fifo", "messages are sent in order"},
    Reserved{"enable.ssl.certificate.verification", "true", "TLS always verifies the broker; trust it with ca_file"},
    Reserved{"ssl.endpoint.identification.algorithm", "https", "TLS always verifies the broker's host name"},
    Reserved{"isolation.level", "read_committed", "handlers would be given the records of aborted transactions"},
    Reserved{"check.crcs", "true", "handlers would be given damaged records"},
    Reserved{"plugin.library.paths ssl.engine.location ssl.providers", "", "a URL does not load code"},
    Reserved{"sasl.kerberos.kinit.cmd", "", "a URL does not run commands"},
    Reserved{"debug log.queue statistics.interval.ms enabled_events", "", "librdkafka's logs and events are not kept"},
};

/// Other spellings, each with the one under which we look for it or set a default.
constexpr std::array<std::pair<std::string_view, std::string_view>, 6> aliases{{
    {"ca_file", "ssl.ca.location"},
    {"cert_file", "ssl.certificate.location"},
    {"key_file", "ssl.key.location"},
    {"sasl.mechanism", "sasl.mechanisms"},
    {"queue.buffering.max.ms", "linger.ms"},
    {"max.partition.fetch.bytes", "fetch.message.max.bytes"},
}};

bool has_word(std::string_view words, std::string_view word) {
    const auto all = split(words, ' ');
    return std::ranges::find(all, word) != all.end();
}

bool is_secret(std::string_view name) {
    return std::ranges::any_of(std::array{"password", "secret", "passphrase", "key.pem", "oauthbearer.config"},
                               [&](const char* part) { return name.find(part) != std::string_view::npos; });
}

/// librdkafka takes a topic's setting with the prefix "topic." too, and so would strip a second one after our checks.
std::string_view without_prefix(std::string_view name) {
    if (!name.starts_with("topic.") || name.starts_with("topic.metadata.") || name == "topic.blacklist") return name;
    if (name.starts_with("topic.topic.")) refuse_url(fmt::format("{} has the prefix \"topic.\" twice", quote(name)));
    return name.substr(6);
}

/// For the settings that may be chosen, but not freely.
void check_value(std::string_view setting, const std::string& value) {
    if (setting == "partitioner" && lower(value) == "random")
        refuse_url("partitioner cannot be random: it ignores keys, so their messages would lose their order");
    // librdkafka pastes these into the shell command that runs kinit.
    const auto is_plain = [](char letter) {
        return (letter >= 'a' && letter <= 'z') || (letter >= '0' && letter <= '9') ||
               std::string_view{"._-/@"}.find(letter) != std::string_view::npos;
    };
    if (has_word("sasl.kerberos.principal sasl.kerberos.keytab", setting) &&
        !std::ranges::all_of(lower(value), is_plain))
        refuse_url(fmt::format("{} goes to a shell, so it takes only ASCII letters, digits and . _ - / @", setting));
}

int count_of(const std::string& name, const std::string& value, int most) {
    const auto count = parse_number<int>(value).value_or(0);
    if (count < 1 || count > most) refuse_url(fmt::format("{} must be a number from 1 to {}", name, most));
    return count;
}

/// Every instance asks for a token of its own. They take turns, and share one for the first half of its life.
TokenSource shared_tokens(TokenSource source) {
    struct Latest {
        std::mutex mutex;
        AccessToken token;
        Timestamp stale;
    };
    return [source = std::move(source), latest = std::make_shared<Latest>()] {
        const std::scoped_lock lock{latest->mutex};
        if (const auto now = Clock{}.wall(); now >= latest->stale) {
            latest->token = source();
            latest->stale = now + (latest->token.expires - now) / 2;
        }
        return latest->token;
    };
}

std::string servers_of(const Url& url) {
    if (url.hosts.empty()) refuse_url("it names no broker; write kafka://HOST:PORT");
    if (url.path.size() > 1) refuse_url("a kafka URL has no path; the topic is the handle's name or destination");
    std::string servers;
    for (const auto& [name, port] : url.hosts) {
        if (name.find_first_of(",/") != std::string::npos) refuse_url("a host name holds a comma or a slash");
        const bool ipv6 = name.find(':') != std::string::npos;
        servers +=
            fmt::format("{}{}:{}", servers.empty() ? "" : ",", ipv6 ? '[' + name + ']' : name, port.value_or(9092));
    }
    return servers;
}

}  // namespace

Settings::Settings(const Url& url) {
    if (url.password) secrets_.push_back(*url.password);
    for (const auto& [name, value] : url.parameters) take_parameter(name, value);
    std::erase(secrets_, "");
    given_["bootstrap.servers"] = servers_of(url);
    choose_security(url);
    conf(Role::producer);
}

void Settings::take_parameter(const std::string& name, const std::string& value) {
    if (name == "declare" || name == "password_file") return;
    if (name == "publish_timeout") {
        publish_timeout_ = parse_duration(value);
    } else if (name == "partitions") {
        partitions = count_of(name, value, 100'000);
    } else if (name == "replicas") {
        replicas = count_of(name, value, 256);
    } else {
        auto setting = without_prefix(name);
        check_value(setting, value);
        for (const auto& [names, allowed, why] : reserved) {
            if (!has_word(names, setting)) continue;
            if (has_word(allowed, lower(value))) return;
            refuse_url(fmt::format("{} cannot be {}: {}", name, allowed.empty() ? "set" : "changed", why));
        }
        for (const auto& [alias, usual] : aliases) {
            if (setting == alias) setting = usual;
        }
        if (!given_.emplace(setting, value).second)
            refuse_url(fmt::format("{} is given under two names", quote(setting)));
        if (is_secret(setting)) secrets_.push_back(value);
    }
}

void Settings::choose_security(const Url& url) {
    const auto add = [this](const char* name, const std::optional<std::string>& value) {
        if (value && !given_.emplace(name, *value).second)
            refuse_url(fmt::format("it has a login and {} as well", name));
    };
    add("sasl.username", url.user);
    add("sasl.password", url.password);
    const bool has_user = given_.contains("sasl.username");
    if (has_user != given_.contains("sasl.password")) refuse_url("a login needs both a user and a password");
    if (has_user || url.token) given_.try_emplace("sasl.mechanisms", has_user ? "PLAIN" : "OAUTHBEARER");

    const auto mechanism = given_.find("sasl.mechanisms");
    const bool sasl = mechanism != given_.end();
    if (sasl) {
        for (char& letter : mechanism->second)
            letter = letter >= 'a' && letter <= 'z' ? static_cast<char>(letter - 32) : letter;
        const bool own_tokens =
            given_.contains("sasl.oauthbearer.method") || given_.contains("enable.sasl.oauthbearer.unsecure.jwt");
        if (mechanism->second == "OAUTHBEARER" && !own_tokens) {
            if (!url.token) refuse_url("OAUTHBEARER needs a token callback, or sasl.oauthbearer.method=oidc");
            token = shared_tokens(url.token);
        }
    }

    const bool tls = std::ranges::any_of(given_, [](const auto& each) { return each.first.starts_with("ssl."); });
    const auto implied = fmt::format("{}{}", sasl ? "sasl_" : "", tls ? "ssl" : "plaintext");
    const auto protocol = lower(given_.try_emplace("security.protocol", implied).first->second);
    if (tls && !protocol.ends_with("ssl"))
        refuse_url("it has TLS settings, so security.protocol must be ssl or sasl_ssl");
    if (sasl && !protocol.starts_with("sasl_")) {
        refuse_url("it has a login, so security.protocol must be sasl_ssl or sasl_plaintext");
    }
}

Properties Settings::defaults(Role role) const {
    Properties all{{"client.id", "millrace"},
                   {"socket.nagle.disable", "true"},
                   {"socket.keepalive.enable", "true"},
                   {"reconnect.backoff.max.ms", "1000"},
                   {"allow.auto.create.topics", "false"}};
    if (role == Role::producer) {
        // Later than the sender's own deadline, which is kept more exactly.
        const auto timeout =
            std::chrono::ceil<std::chrono::milliseconds>(std::min<Duration>(publish_timeout_, 24h * 24) + 1s);
        all.insert({{"enable.idempotence", "true"},
                    {"partitioner", "murmur2_random"},
                    {"linger.ms", "1"},
                    {"message.timeout.ms", std::to_string(timeout.count())},
                    // The topic sets the real limit on size, and each handle's window that on the queue.
                    {"message.max.bytes", "67108864"},
                    {"queue.buffering.max.messages", "10000000"}});
    } else if (role == Role::consumer) {
        all.insert({{"enable.auto.commit", "false"},
                    {"enable.auto.offset.store", "false"},
                    {"auto.commit.interval.ms", "100"},  // For Commits, which does the committing.
                    {"auto.offset.reset", "error"},      // Only a session chooses where to read.
                    {"enable.partition.eof", "true"},
                    {"check.crcs", "true"},
                    {"topic.metadata.propagation.max.ms", "2000"},  // How long a deleted topic goes unnoticed.
                    {"socket.timeout.ms", "10000"},
                    {"fetch.wait.max.ms", "100"},
                    {"fetch.error.backoff.ms", "100"},
                    {"fetch.max.bytes", "1048576"},
                    {"queued.max.messages.kbytes", "4096"},
                    {"queued.min.messages", library_is_at_least(2, 2) ? "16000" : "1000"}});
        if (library_is_at_least(2, 2)) all.emplace("fetch.queue.backoff.ms", "5");
        // Under the newer protocol these are the broker's to choose.
        if (const auto protocol = given_.find("group.protocol");
            protocol == given_.end() || protocol->second == "classic") {
            all.insert({{"session.timeout.ms", "10000"}, {"heartbeat.interval.ms", "500"}});
        }
    }
    return all;
}

Conf Settings::conf(Role role, const Properties& own) const {
    Conf conf{rd_kafka_conf_new()};
    rd_kafka_conf_set_log_cb(conf.get(), nullptr);
    for (const auto& [name, value] : defaults(role)) set(conf.get(), name, value);
    for (const auto& [name, value] : given_) {
        // A consumer reads a record of any size, but would refuse to start with this above its fetch.max.bytes.
        if (role == Role::producer || name != "message.max.bytes") set(conf.get(), name, value);
    }
    for (const auto& [name, value] : own) set(conf.get(), name, value);
    return conf;
}

void Settings::set(rd_kafka_conf_t* conf, const std::string& name, const std::string& value) const {
    std::array<char, 512> why{};
    const auto result = rd_kafka_conf_set(conf, name.c_str(), value.c_str(), why.data(), why.size());
    if (result == RD_KAFKA_CONF_INVALID) refuse_url(safe(why.data()));
    if (result == RD_KAFKA_CONF_UNKNOWN) {
        refuse_url(fmt::format(
            "unknown kafka parameter {}; the choices are partitions, replicas, ca_file, cert_file, key_file, "
            "password_file, declare, publish_timeout and the settings of librdkafka {}",
            quote(name), rd_kafka_version_str()));
    }
}

std::string Settings::value(Role role, const char* name) const {
    std::array<char, 128> text{};
    auto size = text.size();
    rd_kafka_conf_get(conf(role).get(), name, text.data(), &size);
    return text.data();
}

std::int64_t Settings::number(Role role, const char* name) const {
    return parse_number<std::int64_t>(value(role, name)).value_or(0);
}

std::string Settings::safe(std::string_view text) const {
    std::string clean{trim(text)};
    for (const auto& secret : secrets_) {
        for (auto at = clean.find(secret); at != std::string::npos; at = clean.find(secret, at + 3)) {
            clean.replace(at, secret.size(), "***");
        }
    }
    return printable(clean);
}

}  // namespace millrace::kafka
