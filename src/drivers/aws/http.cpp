#include "drivers/aws/http.hpp"

#include <curl/curl.h>

#include <sys/epoll.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <new>
#include <thread>
#include <utility>

namespace millrace::aws {
namespace {

using namespace std::chrono_literals;
using std::chrono::steady_clock;

/// Ten messages of 1 MiB, each character of which JSON may write as six.
constexpr std::size_t largest_reply = std::size_t{64} << 20U;

constexpr long connect_timeout_ms = 5000;
constexpr long idle_connections = 128;

/// While this many requests are under way and replies keep coming, they are read this often. A wake-up costs as much as
/// a request, and AWS takes far longer to answer.
constexpr std::size_t many_requests = 8;
constexpr auto gathering = 1ms;

template <class Handle>
Handle* made(Handle* handle) {
    if (handle == nullptr) throw std::bad_alloc{};
    return handle;
}

CURLM* make_multi() {
    [[maybe_unused]] static const auto once = curl_global_init(CURL_GLOBAL_DEFAULT);
    return made(curl_multi_init());
}

std::optional<Error> failure_of(CURLcode result) {
    const std::string words = curl_easy_strerror(result);
    switch (result) {
        case CURLE_OK: return std::nullopt;
        case CURLE_PEER_FAILED_VERIFICATION:
            return Error{ErrorCode::denied, "its certificate is not trusted, or is for another name; see ca_file"};
        case CURLE_SSL_CACERT_BADFILE: return Error{ErrorCode::invalid_argument, "cannot read ca_file"};
        case CURLE_URL_MALFORMAT:
        case CURLE_UNSUPPORTED_PROTOCOL: return Error{ErrorCode::invalid_argument, words};
        default: return Error{ErrorCode::unavailable, words};
    }
}

}  // namespace

Http::Transfer::Transfer(Http& http, HttpRequest request)
    : http_(&http), request_(std::move(request)), heard_(steady_clock::now()) {
    if (http.idle_handles_.empty()) http.idle_handles_.push_back(made(curl_easy_init()));
    handle_ = http.idle_handles_.back();
    http.idle_handles_.pop_back();

    curl_slist* headers = nullptr;
    for (const auto& header : request_.headers) headers = made(curl_slist_append(headers, header.c_str()));
    headers_ = std::shared_ptr<curl_slist>{headers, curl_slist_free_all};

    const curl_write_callback on_bytes = [](char* bytes, std::size_t, std::size_t count, void* self) -> std::size_t {
        auto& transfer = *static_cast<Transfer*>(self);
        if (transfer.reply_.body.size() + count > largest_reply) return 0;
        transfer.reply_.body.append(bytes, count);
        transfer.heard_ = steady_clock::now();
        return count;
    };
    // curl repeats a request whose connection died unanswered, so its last error does not tell what was sent.
    const curl_prereq_callback on_connected = [](void* self, char*, char*, int, int) {
        static_cast<Transfer*>(self)->sent_ = true;
        return CURL_PREREQFUNC_OK;
    };

    const auto set = [this](CURLoption option, auto value) { curl_easy_setopt(handle_, option, value); };
    set(CURLOPT_PRIVATE, this);
    set(CURLOPT_URL, request_.url.c_str());
    set(CURLOPT_PROTOCOLS_STR, "http,https");
    set(CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
    set(CURLOPT_HTTPHEADER, headers);
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_QUICK_EXIT, 1L);  // Or abandoning a request would wait for its name lookup.
    set(CURLOPT_CONNECTTIMEOUT_MS, connect_timeout_ms);
    set(CURLOPT_NOPROXY, request_.direct ? "*" : nullptr);
    set(CURLOPT_WRITEFUNCTION, on_bytes);
    set(CURLOPT_WRITEDATA, this);
    set(CURLOPT_PREREQFUNCTION, on_connected);
    set(CURLOPT_PREREQDATA, this);
    if (request_.method != HttpRequest::Method::get) {
        set(CURLOPT_POSTFIELDS, request_.body.c_str());
        set(CURLOPT_POSTFIELDSIZE, static_cast<long>(request_.body.size()));
    }
    if (request_.method == HttpRequest::Method::put) set(CURLOPT_CUSTOMREQUEST, "PUT");
    if (!request_.ca_file.empty()) {
        set(CURLOPT_CAINFO, request_.ca_file.c_str());
        set(CURLOPT_CAPATH, static_cast<const char*>(nullptr));
    }
    curl_multi_add_handle(http.multi_, handle_);
    http.running_.push_back(this);
}

Http::Transfer::~Transfer() {
    if (!ended_) end({});
}

void Http::Transfer::end(std::optional<Error> failure) {
    ended_ = true;
    reply_.failure = std::move(failure);
    curl_easy_getinfo(handle_, CURLINFO_RESPONSE_CODE, &reply_.status);
    curl_multi_remove_handle(http_->multi_, handle_);
    curl_easy_reset(handle_);
    http_->idle_handles_.push_back(handle_);
    std::erase(http_->running_, this);
}

Http::Http()
    : sockets_(epoll_create1(EPOLL_CLOEXEC), "epoll", "cannot wait for sockets"),
      bell_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "eventfd", "cannot wait for sockets"),
      multi_(make_multi()) {
    const curl_socket_callback on_socket = [](CURL*, curl_socket_t socket, int what, void* self, void*) {
        static_cast<Http*>(self)->watch(socket, what);
        return 0;
    };
    const curl_multi_timer_callback on_timer = [](CURLM*, long milliseconds, void* self) {
        static_cast<Http*>(self)->timer_ = milliseconds < 0 ? never : deadline_in(1ms * milliseconds);
        return 0;
    };
    curl_multi_setopt(multi_, CURLMOPT_MAXCONNECTS, idle_connections);
    curl_multi_setopt(multi_, CURLMOPT_SOCKETFUNCTION, on_socket);
    curl_multi_setopt(multi_, CURLMOPT_SOCKETDATA, this);
    curl_multi_setopt(multi_, CURLMOPT_TIMERFUNCTION, on_timer);
    curl_multi_setopt(multi_, CURLMOPT_TIMERDATA, this);
    watch(bell_.get(), CURL_POLL_IN);
}

Http::~Http() {
    for (auto* handle : idle_handles_) curl_easy_cleanup(handle);
    curl_multi_cleanup(multi_);
}

// A socket that cannot be watched stays silent, and its request ends when its patience does.
void Http::watch(int socket, int what) {
    epoll_event event{
        .events = ((what & CURL_POLL_IN) != 0 ? EPOLLIN : 0U) | ((what & CURL_POLL_OUT) != 0 ? EPOLLOUT : 0U),
        .data = {.fd = socket}};
    if (epoll_ctl(sockets_.get(), what == CURL_POLL_REMOVE ? EPOLL_CTL_DEL : EPOLL_CTL_ADD, socket, &event) != 0 &&
        errno == EEXIST)
        epoll_ctl(sockets_.get(), EPOLL_CTL_MOD, socket, &event);
}

void Http::act(int socket, int events) {
    int running = 0;
    curl_multi_socket_action(multi_, socket, events, &running);
}

void Http::run(Instant until) {
    if (timer_ <= steady_clock::now()) {
        timer_ = never;
        act(CURL_SOCKET_TIMEOUT, 0);
        if (take_ended()) return;
    }
    until = std::min(until, timer_);
    for (const auto* transfer : running_) until = std::min(until, transfer->heard_ + transfer->request_.patience);
    if (running_.size() >= many_requests) std::this_thread::sleep_until(std::min(until, gather_until_));

    const auto start = steady_clock::now();
    const auto wait = std::chrono::ceil<std::chrono::milliseconds>(std::clamp(until, start, start + 1h) - start);
    std::array<epoll_event, 128> ready;  // NOLINT(*-member-init): written before it is read
    const int count = epoll_wait(sockets_.get(), ready.data(), ready.size(), static_cast<int>(wait.count()));
    if (count < 0) return;  // A signal, or the process was suspended: its replies may be waiting.
    for (int i = 0; i < count; ++i) {
        const auto has = [events = ready.at(i).events](std::uint32_t any, int flag) {
            return (events & any) != 0 ? flag : 0;
        };
        if (ready.at(i).data.fd == bell_.get()) {
            bell_.drain();
        } else {
            // Reading finds what came before a hang-up, and then the reason for it.
            act(ready.at(i).data.fd,
                has(EPOLLIN | EPOLLERR | EPOLLHUP, CURL_CSELECT_IN) | has(EPOLLOUT, CURL_CSELECT_OUT));
        }
    }

    const auto now = steady_clock::now();
    if (take_ended()) gather_until_ = now + gathering;
    if (std::cmp_less(count, ready.size())) end_silent(now);
}

void Http::end_silent(Instant now) {
    for (auto i = running_.size(); i-- > 0;) {
        const auto patience = running_[i]->request_.patience;
        if (now - running_[i]->heard_ < patience) continue;
        running_[i]->end(Error{ErrorCode::timeout, "no answer in " + format_duration(patience)});
    }
}

bool Http::take_ended() {
    int count = 0;
    bool any_ended = false;
    while (const auto* message = curl_multi_info_read(multi_, &count)) {
        char* transfer = nullptr;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &transfer);
        reinterpret_cast<Transfer*>(transfer)->end(failure_of(message->data.result));
        any_ended = true;
    }
    return any_ended;
}

void Http::wake() const { eventfd_write(bell_.get(), 1); }

HttpReply fetch(HttpRequest request, const std::stop_token& stop) {
    Http http;
    const std::stop_callback on_stop{stop, [&http] { http.wake(); }};
    Http::Transfer transfer{http, std::move(request)};
    while (transfer.reply() == nullptr) {
        if (stop.stop_requested()) return {.failure = Error{ErrorCode::unavailable, "the connection is closing"}};
        http.run(never);
    }
    return std::move(*transfer.reply());
}

}  // namespace millrace::aws
