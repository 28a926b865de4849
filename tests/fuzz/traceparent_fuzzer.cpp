#include "client/trace.hpp"
#include "core/text.hpp"
#include "fuzz.hpp"

void fuzz(std::string_view input) {
    // The input is laid over a good value too, since chance would seldom find one.
    std::string near = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";
    if (!input.empty())
        near.replace(static_cast<unsigned char>(input[0]) % near.size(), input.size() - 1, input.substr(1));
    for (const auto text : {input, std::string_view{near}}) {
        if (!millrace::detail::Trace::is_valid(text)) continue;
        require(text.size() >= 55 && text.size() <= 512, "its length is bounded");
        require(text.find_first_of("\r\n") == millrace::npos, "it is safe in a header");
    }
}
