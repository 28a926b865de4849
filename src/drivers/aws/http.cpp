#include "drivers/aws/http.hpp"

#include <curl/curl.h>

#include <algorithm>
#include <new>
#include <utility>

namespace millrace::aws {
namespace {

using namespace std::chrono_literals;
using std::chrono::steady_clock;

/// Ten messages of 1 MiB, each character of which JSON may write as six.
constexpr std::size_t largest_reply = std::size_t{64} << 20U;

constexpr long connect_timeout_ms = 5000;
constexpr long idle_connections = 128;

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

    // "Expect:" is left alone, because curl would sign its removal.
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
    if (!request_.scope.empty()) {
        set(CURLOPT_AWS_SIGV4, ("aws:amz:" + request_.scope).c_str());
        set(CURLOPT_USERNAME, request_.key_id.c_str());
        set(CURLOPT_PASSWORD, request_.secret.c_str());
    }
    curl_multi_add_handle(http.multi_, handle_);
    http.running_.push_back(this);
    http.added_ = true;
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

Http::Http() : multi_(make_multi()) { curl_multi_setopt(multi_, CURLMOPT_MAXCONNECTS, idle_connections); }

Http::~Http() {
    for (auto* handle : idle_handles_) curl_easy_cleanup(handle);
    curl_multi_cleanup(multi_);
}

void Http::run(Instant until) {
    if (std::exchange(added_, false) && perform()) return;
    for (const auto* transfer : running_) until = std::min(until, transfer->heard_ + transfer->request_.patience);
    const auto start = steady_clock::now();
    const auto wait = std::chrono::ceil<std::chrono::milliseconds>(std::clamp(until, start, start + 1h) - start);
    curl_multi_poll(multi_, nullptr, 0, static_cast<int>(wait.count()), nullptr);
    perform();

    const auto now = steady_clock::now();
    for (auto i = running_.size(); i-- > 0;) {
        const auto patience = running_[i]->request_.patience;
        if (now - running_[i]->heard_ < patience) continue;
        running_[i]->end(Error{ErrorCode::timeout, "no answer in " + format_duration(patience)});
    }
}

bool Http::perform() {
    int count = 0;
    curl_multi_perform(multi_, &count);
    bool any_ended = false;
    while (const auto* message = curl_multi_info_read(multi_, &count)) {
        char* transfer = nullptr;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &transfer);
        reinterpret_cast<Transfer*>(transfer)->end(failure_of(message->data.result));
        any_ended = true;
    }
    return any_ended;
}

void Http::wake() { curl_multi_wakeup(multi_); }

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
