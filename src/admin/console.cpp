#include <millrace/console.hpp>

#include "admin/desk.hpp"
#include "admin/gate.hpp"

namespace millrace {
namespace {

/// Only our own files run, nothing is sent elsewhere, and no string can become markup.
constexpr std::string_view content_policy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'";

}  // namespace

class Console::State {
public:
    State(const std::vector<Handle>& handles, const ConsoleOptions& options)
        : desk_(handles, options.force),
          server_(std::make_unique<admin::HttpServer>("console", options.listen)),
          gate_(server_->host()) {
        server_->serve([this](const admin::Request& request) { return answer(request); });
    }

    ~State() { server_.reset(); }  // Its thread uses the rest.

    std::string url() const { return server_->url() + gate_.prefix(); }

private:
    admin::Response answer(const admin::Request& request) {
        auto response = gate_.refusal(request);
        if (!response)
            response = desk_.answer(request.method, request.path.substr(gate_.prefix().size()), request.body);
        response->headers.emplace_back("Content-Security-Policy", content_policy);
        response->headers.emplace_back("Cross-Origin-Resource-Policy", "same-origin");
        // Under no-referrer, a browser may send our own requests with a null Origin.
        response->headers.emplace_back("Referrer-Policy", "same-origin");
        return *std::move(response);
    }

    admin::Desk desk_;
    std::unique_ptr<admin::HttpServer> server_;
    const admin::Gate gate_;
};

Console::Console(const std::vector<Handle>& handles, const ConsoleOptions& options)
    : state_(std::make_unique<State>(handles, options)) {}

Console::~Console() = default;

std::string Console::url() const { return state_->url(); }

}  // namespace millrace
