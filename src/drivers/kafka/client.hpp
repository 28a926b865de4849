#pragma once

#include <millrace/error.hpp>

#include <condition_variable>
#include <mutex>
#include <optional>

#include "drivers/kafka/library.hpp"
#include "drivers/kafka/settings.hpp"

namespace millrace::kafka {

/// librdkafka's code as one of ours. What is not known to last is `unavailable`, and so is tried again.
Error error_from(Code code, const std::string& text);
Error error_from(Code code);

/// One librdkafka instance, with its login and what it has said about its connections.
class Client {
public:
    struct Trouble {
        std::optional<Error> fatal;    ///< The instance is of no more use.
        std::optional<Error> refused;  ///< A login or a certificate.
        std::optional<Error> down;     ///< Every broker has failed.
    };

    /// `settings` must outlive it. `owner` is for the callbacks that `conf` has, which are given this object.
    Client(const Settings& settings, Role role, Conf conf, void* owner = nullptr);
    Client(const Client&) = delete;
    Client& operator=(const Client&) = delete;
    ~Client();

    rd_kafka_t* get() const { return instance_; }

    template <class Owner>
    static Owner& owner(void* client) {
        return *static_cast<Owner*>(static_cast<Client*>(client)->owner_);
    }

    /// What has gone wrong since `recovered`. It is learnt as the instance's main queue is served.
    Trouble trouble() const;
    void recovered();

    /// Breaks its connections for good, and waits a moment for it to notice. It would otherwise wait out every request
    /// to a group's coordinator before it could be destroyed, however long a frozen broker took.
    void cut();

private:
    int open_socket(int domain, int type, int protocol);
    int close_socket(int socket);
    void note(Code code, std::string_view reason);
    void refresh_token(rd_kafka_t* instance) const;

    const Settings& settings_;
    void* const owner_;
    rd_kafka_t* instance_ = nullptr;

    mutable std::mutex mutex_;  // Guards all below.
    std::condition_variable socket_closed_;
    Trouble trouble_;
    std::string last_failure_;
    std::vector<int> sockets_;
    bool ending_ = false;
};

/// The brokers' trouble as an error that may pass. A login that has worked before may do so again.
std::optional<Error> outage(const Client::Trouble& trouble);

}  // namespace millrace::kafka
