#include <millrace/deduplicate.hpp>
#include <millrace/error.hpp>

namespace millrace {

std::shared_ptr<IdStore> sqlite_store(const Text&, SqliteStoreOptions) {
    throw Error{ErrorCode::unsupported,
                "this build of Millrace has no SQLite store; build it with -DMILLRACE_WITH_SQLITE=ON"};
}

}  // namespace millrace
