#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

struct ssl_st;

namespace millrace::net {

/// Paths of PEM files. With no `ca_file` the system's authorities are trusted.
struct Tls {
    std::string ca_file{}, cert_file{}, key_file{};
};

/// Bytes over a connected non-blocking socket that it does not own, in the clear or under TLS 1.2 or later.
/// Every call throws Error once the stream is broken or closed; a certificate refused by either side is `denied`.
class Stream {
public:
    /// Reads the TLS files anew, so a reconnect picks up renewed ones. The peer must prove that it is `host`.
    Stream(int descriptor, const std::string& host, const std::optional<Tls>& tls);

    /// Call it whenever the socket is ready, until it returns true.
    bool handshake();

    /// Fills less than the whole of `space` only if there is no more input for now.
    std::size_t read(std::span<char> space);

    /// Returns how much was taken. The next call must begin with the rest.
    std::size_t write(std::string_view bytes);

    /// Whether a call since the last `write` was held up by a full socket.
    bool wants_to_write() const { return wants_to_write_; }

private:
    struct Free {
        void operator()(ssl_st* ssl) const;
    };

    /// Returns if the failed TLS call only has to wait.
    void check_tls(int result);

    int descriptor_;
    std::unique_ptr<ssl_st, Free> ssl_;
    bool wants_to_write_ = false;
};

}  // namespace millrace::net
