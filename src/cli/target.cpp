#include "target.hpp"

#include <millrace/app.hpp>
#include <millrace/broker.hpp>

namespace millrace::cli {

Handle Target::for_publishing(const std::string& name) const {
    const HandleOptions options{.group = group, .dead_letter = dead_letter};
    if (!url.empty()) {
        const auto broker = connect(url);
        return topic ? Handle{broker.topic(name, options)} : Handle{broker.queue(name, options)};
    }
    // An app finds the URL in the environment, just as a worker would.
    App app;
    return topic ? Handle{app.topic(name, options)} : Handle{app.queue(name, options)};
}

Handle Target::for_reading(const std::string& name) const {
    if (topic && group.empty()) throw Error{ErrorCode::invalid_argument, "reading a topic needs --group"};
    return for_publishing(name);
}

}  // namespace millrace::cli
