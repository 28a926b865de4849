// Stands in for the C library's connect, and ends the process before it reaches any address but loopback. So not even
// wrong code can ask a metadata service or AWS. It is linked into the C++ tests, and preloaded for the Python ones.

#include <arpa/inet.h>
#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>

namespace {

bool stays_here(const sockaddr* address) {
    if (address->sa_family == AF_INET) {
        return ntohl(reinterpret_cast<const sockaddr_in*>(address)->sin_addr.s_addr) >> IN_CLASSA_NSHIFT ==
               IN_LOOPBACKNET;
    }
    return address->sa_family != AF_INET6 ||
           IN6_IS_ADDR_LOOPBACK(&reinterpret_cast<const sockaddr_in6*>(address)->sin6_addr);
}

}  // namespace

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): the C library's names are reserved.
extern "C" [[gnu::visibility("default")]] int connect(int socket, const sockaddr* address, socklen_t size) {
    if (!stays_here(address)) {
        std::fputs("a test tried to connect to an address that is not loopback\n", stderr);
        std::abort();
    }
    return reinterpret_cast<decltype(&connect)>(dlsym(RTLD_NEXT, "connect"))(socket, address, size);
}
