#include "core/body.hpp"

#include <millrace/detail/body.hpp>

#include <new>

#include "core/text.hpp"
#include "core/thread_spare.hpp"

namespace millrace::detail {
namespace {

constexpr std::size_t largest_kept_buffer = std::size_t{2} << 20U;

}  // namespace

void Body::borrow() {
    borrowed_ = true;
    if (auto* spare = thread_spare<std::string>()) buffer_.swap(*spare);
    buffer_.clear();
}

void Body::give_back() noexcept {
    auto* spare = thread_spare<std::string>();
    if (spare != nullptr && buffer_.capacity() <= largest_kept_buffer) buffer_.swap(*spare);
}

void Body::quote_text() {
    if (!text_) return;
    borrow();
    append_json(buffer_, bytes_);
    bytes_ = buffer_;
    content_type_ = "application/json";
    text_ = false;
}

void throw_undecodable(const Source& source) {
    try {
        throw;
    } catch (const std::bad_alloc&) {
        throw;
    } catch (...) {
        throw Undecodable{describe(std::current_exception()), source.owner};
    }
}

bool may_be_json(std::string_view content_type) {
    return content_type.empty() || content_type == "application/json" ||
           lower(content_type).find("json") != std::string::npos;
}

}  // namespace millrace::detail
