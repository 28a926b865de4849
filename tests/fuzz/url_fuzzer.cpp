#include <millrace/url.hpp>

#include "core/text.hpp"
#include "fuzz.hpp"

void fuzz(std::string_view input) {
    using millrace::Url;
    if (const auto url = unless_refused([&] { return Url::parse(input); })) {
        require(millrace::printable(url->redacted()) == url->redacted(), "a redacted URL is fit for a log");
    }

    // Whatever follows it in the password, the secret reaches neither a log nor an error.
    constexpr std::string_view secret = "\xc3\xa9s3cr3t";
    if (input.find("3cr") != std::string_view::npos || input.find('%') != std::string_view::npos) return;
    std::string shown;
    try {
        shown = Url::parse("amqp://me:" + std::string{secret} + std::string{input} + "@host").redacted();
    } catch (const millrace::Error& error) {
        shown = error.what();
    }
    require(shown.find("s3cr3t") == std::string::npos, "a password is never shown");
}
