#pragma once

#include <functional>
#include <list>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "drivers/aws/encoding.hpp"
#include "drivers/aws/http.hpp"

namespace aws_test {

struct Asked {
    std::string method, path;
    millrace::aws::Fields headers;  ///< Names are in lower case.
    std::string body;

    std::string header(std::string_view name) const { return millrace::aws::value_of(headers, name); }

    /// The action, or nothing.
    std::string action() const;
};

struct Answer {
    static constexpr int never = 0;    ///< As a status: keep the connection open, and say nothing.
    static constexpr int hang_up = 1;  ///< As a status: close the connection.

    int status = 200;
    std::string body{};
};

/// An HTTP server on a free loopback port. It calls the handler on one thread for each connection.
class Stub {
public:
    using Handler = std::function<Answer(const Asked&)>;

    explicit Stub(Handler handler);
    ~Stub();

    /// Without a last slash.
    const std::string& url() const { return url_; }

    /// The requests so far: all of them, or those of one action.
    std::vector<Asked> asked(std::string_view action = {}) const;

    /// Reaches this stub and refuses any other address, so that even wrong code cannot ask a real service.
    millrace::aws::Fetch fenced_fetch() const;

private:
    void serve(int socket, const std::stop_token& stop);

    Handler handler_;
    int listener_;
    std::string url_;
    mutable std::mutex mutex_;
    std::vector<Asked> asked_;
    std::list<std::jthread> connections_;
    std::jthread acceptor_;
};

/// Whether a list of IAM rights, each followed by a comma, covers an action. A batch takes the right to one entry.
inline bool allows(const std::string& rights, const std::string& action) {
    return rights.find(':' + action.substr(0, action.rfind("Batch")) + ',') != std::string::npos;
}

/// An error as SQS sends it.
Answer sqs_error(int status, const std::string& code, const std::string& words = "");

/// Credentials as a container or an instance gives them.
std::string issued_keys(const std::string& key_id, const std::string& token, millrace::Duration life);

}  // namespace aws_test
