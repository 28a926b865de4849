#pragma once

#include <array>
#include <cstddef>
#include <string_view>

/// Maps a struct to a JSON object with the listed data members, of which there may be up to 256.
/// Write it after the struct, in the struct's own namespace.
#define MILLRACE_FIELDS(Type, ...)                                                                        \
    [[maybe_unused]] constexpr auto millrace_fields(::millrace::detail::Tag<Type>) {                      \
        return ::millrace::detail::Named<MILLRACE_DETAIL_LIST(MILLRACE_DETAIL_FIELD, Type, __VA_ARGS__)>{ \
            {MILLRACE_DETAIL_LIST(MILLRACE_DETAIL_NAME, Type, __VA_ARGS__)}};                             \
    }

/// Maps an enum to the names of the listed enumerators. Write it after the enum, in the enum's own namespace.
#define MILLRACE_ENUM(Type, ...)                                                                               \
    [[maybe_unused]] constexpr auto millrace_enumerators(::millrace::detail::Tag<Type>) {                      \
        return ::millrace::detail::Named<MILLRACE_DETAIL_LIST(MILLRACE_DETAIL_ENUMERATOR, Type, __VA_ARGS__)>{ \
            {MILLRACE_DETAIL_LIST(MILLRACE_DETAIL_NAME, Type, __VA_ARGS__)}};                                  \
    }

namespace millrace::detail {

/// Steers argument-dependent lookup to T's namespace. Unlike a T, it does not convert to a base class, so a derived
/// struct never loses its own members by borrowing the mapping of its base.
template <class T>
struct Tag {};

/// Member pointers or enumerators, and what each is called.
template <auto... Values>
struct Named {
    std::array<std::string_view, sizeof...(Values)> names;
};

}  // namespace millrace::detail

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names, not expressions.
#define MILLRACE_DETAIL_FIELD(Type, name) &Type::name
#define MILLRACE_DETAIL_ENUMERATOR(Type, name) Type::name
#define MILLRACE_DETAIL_NAME(Type, name) ::std::string_view(#name)

// `item(Type, a), item(Type, b), ...`. A macro cannot call itself, so each step leaves the next one unexpanded, and the
// rescans pick it up.
#define MILLRACE_DETAIL_LIST(item, Type, ...) \
    __VA_OPT__(MILLRACE_DETAIL_RESCAN_256(MILLRACE_DETAIL_STEP(item, Type, __VA_ARGS__)))
#define MILLRACE_DETAIL_STEP(item, Type, name, ...) \
    item(Type, name) __VA_OPT__(, MILLRACE_DETAIL_NEXT MILLRACE_DETAIL_CALL(item, Type, __VA_ARGS__))
#define MILLRACE_DETAIL_NEXT() MILLRACE_DETAIL_STEP
#define MILLRACE_DETAIL_CALL ()
#define MILLRACE_DETAIL_RESCAN_256(...) \
    MILLRACE_DETAIL_RESCAN_64(          \
        MILLRACE_DETAIL_RESCAN_64(MILLRACE_DETAIL_RESCAN_64(MILLRACE_DETAIL_RESCAN_64(__VA_ARGS__))))
#define MILLRACE_DETAIL_RESCAN_64(...) \
    MILLRACE_DETAIL_RESCAN_16(         \
        MILLRACE_DETAIL_RESCAN_16(MILLRACE_DETAIL_RESCAN_16(MILLRACE_DETAIL_RESCAN_16(__VA_ARGS__))))
#define MILLRACE_DETAIL_RESCAN_16(...) \
    MILLRACE_DETAIL_RESCAN_4(MILLRACE_DETAIL_RESCAN_4(MILLRACE_DETAIL_RESCAN_4(MILLRACE_DETAIL_RESCAN_4(__VA_ARGS__))))
#define MILLRACE_DETAIL_RESCAN_4(...) \
    MILLRACE_DETAIL_RESCAN(MILLRACE_DETAIL_RESCAN(MILLRACE_DETAIL_RESCAN(__VA_ARGS__)))
#define MILLRACE_DETAIL_RESCAN(...) __VA_ARGS__
// NOLINTEND(bugprone-macro-parentheses)
