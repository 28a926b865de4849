// subscriber TOPIC: the group "app" of that topic. It prints each user_blocked event, and answers it with a
// user_notified. User 0 fails once, and a negative one for good.

#include <millrace/millrace.hpp>

#include <iostream>

namespace {

struct User {
    std::int64_t user_id;
};
MILLRACE_FIELDS(User, user_id)

}  // namespace

int main(int /*argc*/, char** argv) {
    millrace::App app{{.name = "app", .defaults = {.retry = {.backoff = std::chrono::milliseconds{1}}}}};
    const auto topic = app.topic("users", {.destination = argv[1]});
    const auto on_blocked = [&](const User& user, millrace::Context& context) {
        const auto& message = context.message();
        if (user.user_id < 0) return millrace::Outcome::reject("no such user");
        if (user.user_id == 0 && message.attempt() == 1) return millrace::Outcome::error("not yet");
        std::cout << user.user_id << ' ' << message.version() << ' ' << message.attempt() << '\n';
        topic.publish_event("user_notified", user, {.version = "2019-05-11"});
        return millrace::Outcome::ok();
    };
    app.on("users", on_blocked, {.event = "user_blocked"});
    return app.run({.drain = true});
}
