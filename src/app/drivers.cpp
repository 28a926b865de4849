#include "app/drivers.hpp"

#include <millrace/broker.hpp>

#include <fmt/core.h>

#include <map>
#include <mutex>

#include "core/access.hpp"
#include "core/text.hpp"

#ifdef MILLRACE_WITH_MEMORY
#include "drivers/memory/driver.hpp"
#endif
#ifdef MILLRACE_WITH_SQLITE
#include "drivers/sqlite/driver.hpp"
#endif
#ifdef MILLRACE_WITH_AMQP
#include "drivers/amqp/driver.hpp"
#endif
#ifdef MILLRACE_WITH_KAFKA
#include "drivers/kafka/driver.hpp"
#endif
#ifdef MILLRACE_WITH_STOMP
#include "drivers/stomp/driver.hpp"
#endif
#ifdef MILLRACE_WITH_AWS
#include "drivers/aws/driver.hpp"
#endif

namespace millrace {
namespace {

[[maybe_unused]] driver::Factory left_out(std::string_view option) {
    return [option](const Url& url) -> std::unique_ptr<driver::Driver> {
        throw Error{ErrorCode::unsupported,
                    fmt::format("this build of Millrace has no {} driver; build it with -D{}=ON", url.scheme, option)};
    };
}

struct Table {
    Table() {
#ifdef MILLRACE_WITH_MEMORY
        factories["memory"] = memory::make_driver;
#else
        factories["memory"] = left_out("MILLRACE_WITH_MEMORY");
#endif
#ifdef MILLRACE_WITH_SQLITE
        factories["sqlite"] = sqlite::make_driver;
#else
        factories["sqlite"] = left_out("MILLRACE_WITH_SQLITE");
#endif
#ifdef MILLRACE_WITH_AMQP
        factories["amqp"] = factories["amqps"] = amqp::make_driver;
#else
        factories["amqp"] = factories["amqps"] = left_out("MILLRACE_WITH_AMQP");
#endif
#ifdef MILLRACE_WITH_KAFKA
        factories["kafka"] = kafka::make_driver;
#else
        factories["kafka"] = left_out("MILLRACE_WITH_KAFKA");
#endif
#ifdef MILLRACE_WITH_STOMP
        factories["stomp"] = factories["stomp+ssl"] = stomp::make_driver;
#else
        factories["stomp"] = factories["stomp+ssl"] = left_out("MILLRACE_WITH_STOMP");
#endif
#ifdef MILLRACE_WITH_AWS
        factories["sqs"] = factories["sns"] = aws::make_driver;
#else
        factories["sqs"] = factories["sns"] = left_out("MILLRACE_WITH_AWS");
#endif
    }

    std::mutex mutex;
    std::map<std::string, driver::Factory> factories;
};

Table& table() {
    static Table drivers;
    return drivers;
}

driver::Factory factory_for(const std::string& scheme) {
    const std::scoped_lock lock{table().mutex};
    const auto& factories = table().factories;
    if (const auto found = factories.find(scheme); found != factories.end()) return found->second;
    throw Error{ErrorCode::invalid_argument, "bad URL: " + unknown_choice("scheme", scheme, keys_of(factories))};
}

}  // namespace

void driver::add(std::string_view scheme, Factory factory) {
    const std::scoped_lock lock{table().mutex};
    if (!table().factories.emplace(lower(scheme), std::move(factory)).second) {
        throw Error{ErrorCode::invalid_argument, fmt::format("scheme {} has a driver already", quote(scheme))};
    }
}

std::unique_ptr<driver::Driver> driver::open(const Url& url) { return factory_for(url.scheme)(url); }

std::shared_ptr<detail::Connection> detail::make_connection(std::string_view url, const TokenSource& token) {
    const auto factory = [&](Url parsed) {
        parsed.token = token;
        return driver::open(parsed);
    };
    return std::make_shared<Connection>(url, factory, std::make_shared<Clock>());
}

Broker connect(std::string_view url, const ConnectOptions& options) {
    return detail::Access::make<Broker>(detail::make_connection(url, options.token));
}

}  // namespace millrace
