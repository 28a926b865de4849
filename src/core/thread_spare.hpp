#pragma once

namespace millrace {

/// One `T` for each thread, to keep memory between uses. Null once the thread has begun to end, because a static
/// object's destructor may still publish.
template <class T>
T* thread_spare() noexcept {
    thread_local bool gone = false;
    struct Holder {
        T value;
        ~Holder() { gone = true; }
    };
    if (gone) return nullptr;
    thread_local Holder holder;
    return &holder.value;
}

}  // namespace millrace
