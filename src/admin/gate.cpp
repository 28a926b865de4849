#include "admin/gate.hpp"

#include <millrace/error.hpp>

#include <openssl/crypto.h>
#include <openssl/rand.h>

#include "core/digits.hpp"
#include "core/text.hpp"

namespace millrace::admin {
namespace {

std::string new_token() {
    std::string bytes(16, '\0');
    if (RAND_bytes(reinterpret_cast<unsigned char*>(bytes.data()), static_cast<int>(bytes.size())) != 1) {
        throw Error{ErrorCode::unavailable, "cannot make a token: OpenSSL has no random numbers"};
    }
    return to_hex(bytes);
}

}  // namespace

Gate::Gate(std::string host) : host_(std::move(host)), prefix_('/' + new_token() + '/') {}

// Any other name may be one that a hostile page has pointed at this host. The port is free to differ, for tunnels.
bool Gate::is_ours(const Request& request) const {
    const auto host =
        lower(request.host.ends_with(']') ? request.host : request.host.substr(0, request.host.rfind(':')));
    return host == host_ || host == request.reached || host == "localhost" || host == "127.0.0.1" || host == "[::1]";
}

std::optional<Response> Gate::refusal(const Request& request) const {
    if (!is_ours(request)) {
        return Response{Status::forbidden, "this is not the console's host name; use the one that it listens on\n"};
    }
    if (request.origin && lower(*request.origin) != "http://" + lower(request.host)) {
        return Response{Status::forbidden, "another site may not use the console\n"};
    }
    if (request.path.size() < prefix_.size() ||
        CRYPTO_memcmp(request.path.data(), prefix_.data(), prefix_.size()) != 0) {
        return Response{Status::forbidden,
                        "the token is missing or old; open the whole address that the console printed\n"};
    }
    return std::nullopt;
}

}  // namespace millrace::admin
