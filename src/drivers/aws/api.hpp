#pragma once

// The requests and replies of SQS, SNS and STS, without I/O.

#include <millrace/error.hpp>

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "drivers/aws/http.hpp"
#include "drivers/aws/settings.hpp"
#include "drivers/aws/signer.hpp"

namespace millrace::aws {

/// The most entries in one send, receive, delete or change of visibility.
inline constexpr std::size_t batch_size = 10;

struct Request {
    Service service = Service::sqs;
    std::string_view action{};  ///< A literal.
    std::string body{};
    Duration patience = std::chrono::seconds{5};  ///< The longest silence.
};

/// A request to SNS or STS. Empty values are left out.
Request form_request(Service service, std::string_view action,
                     std::initializer_list<std::pair<std::string_view, std::string_view>> fields);

/// A request about one queue. `members` is JSON for the rest of the object.
Request queue_request(std::string_view action, std::string_view queue_url, std::string_view members);

/// With null credentials it goes unsigned.
HttpRequest to_http(Request request, const Settings& settings, const Credentials* credentials, Signer& signer);

struct Reply {
    std::string body{};
    std::optional<Error> error{};
    std::string code{};  ///< AWS's name for the error.
    bool stale = false;  ///< It was signed too long ago.

    bool failed_with(ErrorCode wanted) const { return error && error->code() == wanted; }
    bool token_expired() const { return code.starts_with("ExpiredToken"); }
};

/// `secrets` are kept out of the error, since AWS quotes a request whose signature it refuses.
Reply read_reply(HttpReply reply, Service service, std::string_view action, const Settings& settings,
                 std::initializer_list<std::string_view> secrets);

/// What became of each entry of a batch, whose ids were 0, 1, 2... Empty means done.
std::vector<std::optional<Error>> read_batch(const Reply& reply, Service service, std::size_t entries);

}  // namespace millrace::aws
