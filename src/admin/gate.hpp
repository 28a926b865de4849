#pragma once

#include <optional>
#include <string>

#include "admin/http_server.hpp"

namespace millrace::admin {

/// Decides who may use the console. The token is the first part of every path, so no cookie is needed, and a browser
/// never sends it to another port or of its own accord.
class Gate {
public:
    /// `host` is the name that the server was told to listen on.
    explicit Gate(std::string host);

    /// `/TOKEN/`.
    const std::string& prefix() const { return prefix_; }

    /// Empty if the request may pass.
    std::optional<Response> refusal(const Request& request) const;

private:
    bool is_ours(const Request& request) const;

    std::string host_, prefix_;
};

}  // namespace millrace::admin
