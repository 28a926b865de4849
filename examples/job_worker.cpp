// A job worker. Give it work with:  millrace publish example.puts '{"message":"Hello, world!"}'

#include <millrace/millrace.hpp>

#include <iostream>

struct Puts {
    std::string message;
};
MILLRACE_FIELDS(Puts, message)

struct Greet {
    std::vector<std::string> names;
};
MILLRACE_FIELDS(Greet, names)

int main(int argc, char** argv) {
    millrace::App app;

    app.job("example.puts", [](const Puts& job) { std::cout << job.message << '\n'; }, {.retry = {.attempts = 3}});

    // A job that fans out. It is acked only once the jobs that it made are confirmed.
    app.job("example.greet", [](const Greet& job, millrace::Context& context) {
        for (const auto& name : job.names) context.publish("example.puts", Puts{"Hello, " + name + "!"});
    });

    app.on_error([](const millrace::Failure& failure) {
        std::cout << failure.handle() << " failed: " << failure.reason() << '\n';
    });

    return app.run(argc, argv);
}
