#pragma once

#include <millrace/time.hpp>
#include <millrace/url.hpp>

#include <map>
#include <string>
#include <vector>

#include "drivers/kafka/library.hpp"

namespace millrace::kafka {

using Properties = std::map<std::string, std::string, std::less<>>;

enum class Role : std::uint8_t { admin, producer, consumer };

/// What a URL asks for, checked, and in librdkafka's terms.
class Settings {
public:
    /// Throws for a setting that is unknown, or that would break a guarantee.
    explicit Settings(const Url& url);

    /// Our defaults for the role, then the URL's settings, then `own`.
    Conf conf(Role role, const Properties& own = {}) const;

    /// Whether the URL sets it.
    bool is_given(std::string_view name) const { return given_.contains(name); }

    /// The value that an instance in this role gets.
    std::string value(Role role, const char* name) const;
    std::int64_t number(Role role, const char* name) const;

    /// Text from librdkafka or a broker, made fit for an error: on one line, and without the URL's secrets.
    std::string safe(std::string_view text) const;

    int partitions = -1, replicas = -1;  ///< For topics that we create; -1 is the broker's default.
    TokenSource token;                   ///< Set only if the login uses it.

private:
    void take_parameter(const std::string& name, const std::string& value);
    void choose_security(const Url& url);
    Properties defaults(Role role) const;
    void set(rd_kafka_conf_t* conf, const std::string& name, const std::string& value) const;

    Properties given_;
    std::vector<std::string> secrets_;
    Duration publish_timeout_ = std::chrono::seconds{30};
};

}  // namespace millrace::kafka
