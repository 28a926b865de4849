#pragma once

// Turns users' callables, whatever their shape, into the few that the runtime calls.

#include <millrace/batch.hpp>
#include <millrace/context.hpp>
#include <millrace/json.hpp>
#include <millrace/message.hpp>
#include <millrace/outcome.hpp>

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <system_error>
#include <type_traits>
#include <typeinfo>
#include <utility>

namespace millrace::detail {

/// A value of any type.
struct Erased {
    const std::type_info* type = &typeid(void);
    std::shared_ptr<void> value{};
};

struct Callable {
    /// `result` is null, except where a test wants what a job returns.
    std::function<Outcome(Context&, Erased* result)> call{};
    bool returns_outcome = false;
    std::function<Outcome(BatchContext&)> call_batch{};  ///< In place of `call`.
};

template <class R, class First, class... Rest>
First first_parameter(R (*)(First, Rest...));
template <class R, class Class, class First, class... Rest>
First first_parameter(R (Class::*)(First, Rest...));
template <class R, class Class, class First, class... Rest>
First first_parameter(R (Class::*)(First, Rest...) const);
template <class F>
auto first_parameter(const F&) -> decltype(first_parameter(&F::operator()));
template <class F>
auto first_parameter(const std::reference_wrapper<F>& f) -> decltype(first_parameter(f.get()));

template <class Given, class F>
constexpr auto deduce_argument() {
    if constexpr (!std::is_void_v<Given>) {
        return std::type_identity<Given>{};
    } else if constexpr (requires(F f) { first_parameter(f); }) {
        using First = std::remove_cvref_t<decltype(first_parameter(std::declval<F>()))>;
        return std::type_identity<std::conditional_t<std::is_same_v<First, std::string_view>, std::string, First>>{};
    } else {
        static_assert(sizeof(F) == 0,
                      "a Millrace handler takes const T& or const Message&, and optionally Context&; "
                      "for a generic lambda, name the type: app.on<T>(...)");
    }
}

/// The type that `F` takes first, unless the user has `Given` one.
template <class Given, class F>
using ArgumentOf = typename decltype(deduce_argument<Given, F>())::type;

template <class F, class T, class AnyContext>
auto call_with(F& f, T&& value, AnyContext& context) {
    if constexpr (std::is_invocable_v<F&, T, AnyContext&>) {
        return f(std::forward<T>(value), context);
    } else {
        static_assert(std::is_invocable_v<F&, T>,
                      "a Millrace handler takes const T& or const Message&, and optionally Context& second; "
                      "a batch handler takes std::span<const T>, and optionally BatchContext&");
        return f(std::forward<T>(value));
    }
}

template <class T, class F>
auto call_handler(F& f, Context& context) {
    if constexpr (std::is_same_v<T, Message>) {
        return call_with(f, context.message(), context);
    } else {
        return call_with(f, context.argument<T>(), context);
    }
}

/// Results that look like a verdict or like unfinished work, which would be acked whatever they held.
template <class R>
concept Misleading = std::is_same_v<R, bool> || std::is_same_v<R, std::error_code> || requires(R result) {
    result.wait();
    result.get();
};

enum class Returns { outcome_only, any_value };

template <class T, Returns Allowed, class F>
Callable make_callable(F f) {
    using R = decltype(call_handler<T>(f, std::declval<Context&>()));
    static_assert(std::is_void_v<R> || std::is_same_v<R, Outcome> || Allowed == Returns::any_value,
                  "a Millrace handler returns void or millrace::Outcome");
    static_assert(!Misleading<R> || Allowed == Returns::outcome_only,
                  "a Millrace job must not return bool, std::error_code or a future, since it would be acked whatever "
                  "they held; throw, return millrace::Outcome, or use context.defer()");
    // Shared, so that move-only callables fit and every worker sees the same state.
    return {[f = std::make_shared<F>(std::move(f))](Context& context, [[maybe_unused]] Erased* result) {
                if constexpr (std::is_same_v<R, Outcome>) {
                    return call_handler<T>(*f, context);
                } else if constexpr (std::is_void_v<R>) {
                    call_handler<T>(*f, context);
                    return Outcome::ok();
                } else {
                    R value = call_handler<T>(*f, context);
                    if (result != nullptr) *result = {&typeid(R), std::make_shared<R>(std::move(value))};
                    return Outcome::ok();
                }
            },
            std::is_same_v<R, Outcome>};
}

template <class T, class F>
Callable make_batch_callable(F f) {
    using R = decltype(call_with(f, std::span<const T>{}, std::declval<BatchContext&>()));
    static_assert(std::is_void_v<R> || std::is_same_v<R, Outcome>,
                  "a Millrace handler returns void or millrace::Outcome");
    return {.returns_outcome = std::is_same_v<R, Outcome>,
            .call_batch = [f = std::make_shared<F>(std::move(f))](BatchContext& batch) {
                const auto values = batch.arguments<T>();
                if (values.empty()) return Outcome::ok();
                if constexpr (std::is_void_v<R>) {
                    call_with(*f, std::span<const T>{values}, batch);
                    return Outcome::ok();
                } else {
                    return call_with(*f, std::span<const T>{values}, batch);
                }
            }};
}

/// An in-process event's value, for the length of one `emit`.
struct Emitted {
    template <class T>
    explicit Emitted(const T& emitted) : type(&typeid(T)), value(&emitted) {
        if constexpr (JsonMappable<T>) {
            json = [](const void* erased) { return to_json(*static_cast<const T*>(erased)); };
        }
    }

    const std::type_info* type;
    const void* value;
    std::string (*json)(const void*) = nullptr;
};

using Listener = std::function<void(const Emitted&)>;

[[noreturn]] MILLRACE_API void throw_wrong_type();

template <class T, class F>
Listener make_listener(F f) {
    static_assert(std::is_void_v<std::invoke_result_t<F&, const T&>>, "a Millrace listener returns void, or throws");
    return [f = std::make_shared<F>(std::move(f))](const Emitted& emitted) {
        if (*emitted.type == typeid(T)) return (*f)(*static_cast<const T*>(emitted.value));
        if constexpr (JsonMappable<T>) {
            if (emitted.json != nullptr) return (*f)(from_json<T>(emitted.json(emitted.value)));
        }
        throw_wrong_type();
    };
}

/// A thread hook may take its slot's number, or nothing.
template <class F>
std::function<void(int)> make_thread_hook(F f) {
    if constexpr (std::is_invocable_v<F&>) {
        return [f = std::move(f)](int) mutable { f(); };
    } else {
        return f;
    }
}

}  // namespace millrace::detail
