// librdkafka may be built on C11 threads, which ThreadSanitizer does not intercept: it crashes on their first
// allocation, and is blind to their locks. Under it alone, these send those calls through pthreads, as glibc does
// inside.

#if defined(__SANITIZE_THREAD__)
#define MILLRACE_UNDER_TSAN
#elif defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define MILLRACE_UNDER_TSAN
#endif
#endif

#ifdef MILLRACE_UNDER_TSAN

#include <pthread.h>
#include <threads.h>

#include <cerrno>
#include <cstdint>
#include <memory>

namespace {

int result_of(int code) { return code == 0 ? thrd_success : code == ETIMEDOUT ? thrd_timedout : thrd_error; }

pthread_mutex_t* posix(mtx_t* mutex) { return reinterpret_cast<pthread_mutex_t*>(mutex); }
pthread_cond_t* posix(cnd_t* condition) { return reinterpret_cast<pthread_cond_t*>(condition); }

struct Start {
    thrd_start_t function;
    void* argument;
};

void* run(void* given) {
    const auto start = *std::unique_ptr<Start>{static_cast<Start*>(given)};
    return reinterpret_cast<void*>(static_cast<std::intptr_t>(start.function(start.argument)));
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

int thrd_create(thrd_t* thread, thrd_start_t function, void* argument) {
    auto* start = new Start{function, argument};
    const int code = pthread_create(thread, nullptr, run, start);
    if (code != 0) delete start;
    return result_of(code);
}

int thrd_join(thrd_t thread, int* result) {
    void* returned = nullptr;
    const int code = pthread_join(thread, &returned);
    if (result != nullptr) *result = static_cast<int>(reinterpret_cast<std::intptr_t>(returned));
    return result_of(code);
}

int mtx_lock(mtx_t* mutex) { return result_of(pthread_mutex_lock(posix(mutex))); }
int mtx_unlock(mtx_t* mutex) { return result_of(pthread_mutex_unlock(posix(mutex))); }

int cnd_wait(cnd_t* condition, mtx_t* mutex) { return result_of(pthread_cond_wait(posix(condition), posix(mutex))); }

int cnd_timedwait(cnd_t* condition, mtx_t* mutex, const timespec* limit) {
    return result_of(pthread_cond_timedwait(posix(condition), posix(mutex), limit));
}
}
#pragma GCC visibility pop

#endif
