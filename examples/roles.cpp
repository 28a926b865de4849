// One binary, two roles. The server takes a line of stdin as a request, where a real one would take HTTP.
//   echo photo.jpg | MILLRACE_RUN=serve example_roles
//   MILLRACE_RUN=worker example_roles

#include <millrace/millrace.hpp>

#include <iostream>

struct Resize {
    std::string file;
    int width;
};
MILLRACE_FIELDS(Resize, file, width)

int main(int argc, char** argv) {
    millrace::App app;

    app.job("resize", [](const Resize& job) { std::cout << "resized " << job.file << " to " << job.width << '\n'; });

    const auto serve = [&app] {
        for (std::string file; std::getline(std::cin, file);) {
            app.enqueue("resize", Resize{file, 800});
            std::cout << "accepted " << file << '\n';
        }
    };

    return app.run(argc, argv, {.serve = serve});
}
