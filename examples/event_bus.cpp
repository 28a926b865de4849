// Two services on one topic. Each group gets every event, and skips those that it has no handler for.

#include <millrace/millrace.hpp>

#include <iostream>

struct UserBlocked {
    std::int64_t user_id;
};
MILLRACE_FIELDS(UserBlocked, user_id)

struct UserJoined {
    std::int64_t user_id;
    std::string email;
};
MILLRACE_FIELDS(UserJoined, user_id, email)

void say(const std::string& line) { std::cout << line + '\n'; }

int main() try {
    millrace::App app;
    auto users = app.topic("users");
    app.topic("mailer", {.destination = "users", .group = "mailer"}).declare();
    app.topic("sessions", {.destination = "users", .group = "sessions"}).declare();

    app.on("mailer", [](const UserJoined& user) { say("mailer: welcome, " + user.email); }, {.event = "user_joined"});
    app.on("sessions", [&app](const UserBlocked& user) { app.emit("signed_out", user.user_id); },
           {.event = "user_blocked"});

    // In-process events run at once, on the thread that emits them.
    app.listen("signed_out", [](std::int64_t user_id) { say("sessions: signed out user " + std::to_string(user_id)); });

    users.publish_event("user_joined", UserJoined{7, "user7@example.com"});
    users.publish_event("user_blocked", UserBlocked{7}, {.version = "2"});
    return app.run({.drain = true});
} catch (const millrace::Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
