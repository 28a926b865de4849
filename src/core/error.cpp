#include <millrace/error.hpp>

#include <fmt/core.h>

#include "core/text.hpp"

namespace millrace {
namespace {

std::string summarise(std::string_view handle, const std::vector<AggregateError::Part>& failures) {
    auto text = fmt::format("{} {} failed on {}", failures.size(), failures.size() == 1 ? "handler" : "handlers",
                            quote(handle));
    std::string_view separator = ": ";
    for (const auto& part : failures) {
        text += fmt::format("{}{}: {}", separator, part.handler, part.reason);
        separator = "; ";
    }
    return text;
}

}  // namespace

Error::Error(ErrorCode code, const std::string& text)
    : std::runtime_error(""), text_(std::make_shared<const std::string>(text)), code_(code) {}

bool Error::retryable() const noexcept {
    return code_ == ErrorCode::unavailable || code_ == ErrorCode::timeout || code_ == ErrorCode::full ||
           code_ == ErrorCode::handler_failed;
}

int Error::exit_code() const noexcept {
    return code_ == ErrorCode::invalid_argument || code_ == ErrorCode::unsupported ? 2 : 1;
}

Error Error::with_unknown_outcome() const {
    Error error = *this;
    error.may_arrive_ = true;
    return error;
}

Error Error::with_context(std::string_view context) const {
    Error error{code_, fmt::format("{}: {}", context, what())};
    error.may_arrive_ = may_arrive_;
    return error;
}

AggregateError::AggregateError(std::string_view handle, std::vector<Part> failures)
    : Error(ErrorCode::handler_failed, summarise(handle, failures)), failures_(std::move(failures)) {}

}  // namespace millrace
