#include "net/stream.hpp"

#include <millrace/error.hpp>

#include <fmt/core.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <sys/socket.h>

#include <cerrno>
#include <system_error>

#include "core/text.hpp"

namespace millrace::net {
namespace {

using Context = std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)>;

[[noreturn]] void broken(int number) {
    throw Error{ErrorCode::unavailable,
                number == 0 ? "the peer closed the connection" : lower(std::generic_category().message(number))};
}

std::string tls_reason() {
    const auto code = ERR_peek_error();
    if (ERR_SYSTEM_ERROR(code)) return lower(std::generic_category().message(ERR_GET_REASON(code)));
    const char* reason = ERR_reason_error_string(code);
    return reason != nullptr ? reason : "unknown error";
}

void check_setup(bool done) {
    if (!done) throw Error{ErrorCode::unavailable, fmt::format("cannot set up TLS: {}", tls_reason())};
}

void check_file(int result, std::string_view parameter, const std::string& path) {
    if (result == 1) return;
    throw Error{ErrorCode::invalid_argument, fmt::format("cannot use {} {}: {}", parameter, quote(path), tls_reason())};
}

Context make_context(const Tls& tls) {
    Context owner{SSL_CTX_new(TLS_client_method()), SSL_CTX_free};
    auto* context = owner.get();
    check_setup(context != nullptr && SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION) == 1);
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);
    SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_IGNORE_UNEXPECTED_EOF);
    SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
    SSL_CTX_set_read_ahead(context, 1);
    // OpenSSL would ask for an encrypted key's pass phrase on the terminal.
    SSL_CTX_set_default_passwd_cb(context, [](char*, int, int, void*) { return -1; });
    if (tls.ca_file.empty()) {
        check_setup(SSL_CTX_set_default_verify_paths(context) == 1);
    } else {
        check_file(SSL_CTX_load_verify_file(context, tls.ca_file.c_str()), "ca_file", tls.ca_file);
    }
    if (!tls.cert_file.empty()) {
        const auto& key_file = tls.key_file.empty() ? tls.cert_file : tls.key_file;
        check_file(SSL_CTX_use_certificate_chain_file(context, tls.cert_file.c_str()), "cert_file", tls.cert_file);
        check_file(SSL_CTX_use_PrivateKey_file(context, key_file.c_str(), SSL_FILETYPE_PEM), "key_file", key_file);
    }
    return owner;
}

void expect_peer(SSL* ssl, std::string host) {
    if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(ssl), host.c_str()) == 1) return;
    SSL_set_hostflags(ssl, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
    check_setup(SSL_set1_host(ssl, host.c_str()) == 1 && SSL_set_tlsext_host_name(ssl, host.data()) == 1);
}

}  // namespace

void Stream::Free::operator()(SSL* ssl) const { SSL_free(ssl); }

Stream::Stream(int descriptor, const std::string& host, const std::optional<Tls>& tls) : descriptor_(descriptor) {
    if (!tls) return;
    ERR_clear_error();
    ssl_.reset(SSL_new(make_context(*tls).get()));
    check_setup(ssl_ && SSL_set_fd(ssl_.get(), descriptor) == 1);
    expect_peer(ssl_.get(), host);
}

bool Stream::handshake() {
    if (!ssl_) return true;
    wants_to_write_ = false;
    ERR_clear_error();
    const int result = SSL_connect(ssl_.get());
    if (result != 1) check_tls(result);
    return result == 1;
}

std::size_t Stream::read(std::span<char> space) {
    if (!ssl_) {
        const auto count = ::recv(descriptor_, space.data(), space.size(), 0);
        if (count > 0) return static_cast<std::size_t>(count);
        if (count == 0 || errno != EAGAIN) broken(count == 0 ? 0 : errno);
        return 0;
    }
    std::size_t total = 0;
    for (std::size_t count = 0; total < space.size(); total += count) {
        ERR_clear_error();
        if (SSL_read_ex(ssl_.get(), &space[total], space.size() - total, &count) == 1) continue;
        // The peer's last words come first. The next read meets the end again.
        if (total == 0 || SSL_get_error(ssl_.get(), 0) != SSL_ERROR_ZERO_RETURN) check_tls(0);
        break;
    }
    return total;
}

std::size_t Stream::write(std::string_view bytes) {
    wants_to_write_ = false;
    if (!ssl_) {
        const auto count = ::send(descriptor_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
        if (count < 0 && errno != EAGAIN) broken(errno);
        const auto taken = count < 0 ? 0 : static_cast<std::size_t>(count);
        wants_to_write_ = taken < bytes.size();
        return taken;
    }
    std::size_t total = 0;
    for (std::size_t count = 0; total < bytes.size(); total += count) {
        ERR_clear_error();
        if (SSL_write_ex(ssl_.get(), &bytes[total], bytes.size() - total, &count) == 1) continue;
        check_tls(0);
        break;
    }
    return total;
}

void Stream::check_tls(int result) {
    const int number = errno;
    switch (SSL_get_error(ssl_.get(), result)) {
        case SSL_ERROR_WANT_READ: return;
        case SSL_ERROR_WANT_WRITE: wants_to_write_ = true; return;
        case SSL_ERROR_ZERO_RETURN: broken(0);
        case SSL_ERROR_SYSCALL: broken(number);
        default: break;
    }
    if (const auto verdict = SSL_get_verify_result(ssl_.get()); verdict != X509_V_OK) {
        throw Error{ErrorCode::denied,
                    fmt::format("its certificate is not trusted: {}; check the host name and ca_file",
                                X509_verify_cert_error_string(verdict))};
    }
    const auto code = ERR_peek_error();
    if (ERR_GET_LIB(code) == ERR_LIB_SSL && ERR_GET_REASON(code) >= SSL_AD_REASON_OFFSET) {
        throw Error{ErrorCode::denied, fmt::format("it refused TLS: {}; check cert_file and key_file", tls_reason())};
    }
    throw Error{ErrorCode::unavailable, fmt::format("TLS failed: {}; check that the port speaks TLS", tls_reason())};
}

}  // namespace millrace::net
