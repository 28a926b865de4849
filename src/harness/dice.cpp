#include "harness/dice.hpp"

#include <fmt/core.h>

#include "core/refuse.hpp"
#include "core/text.hpp"

namespace millrace::detail {
namespace {

constexpr std::size_t trace_lines = 40;

}  // namespace

Dice::Dice(std::uint64_t seed, const test::Faults& faults) : seed_(seed), faults_(faults), random_(seed) {
    for (const double chance : {faults.duplicate, faults.reorder, faults.lose_ack, faults.crash}) {
        const bool possible = chance >= 0 && chance <= 0.9;
        if (!possible) refuse(fmt::format("the chance of a fault is {}, and must be from 0 to 0.9", chance));
    }
}

bool Dice::roll(double test::Faults::* fault) {
    const std::scoped_lock lock{mutex_};
    // The standard fixes the engine's numbers but not its distributions', and a seed must replay on any machine.
    return static_cast<double>(random_() >> 11U) < faults_.*fault * 0x1p53;
}

std::string Dice::new_id() {
    const std::scoped_lock lock{mutex_};
    return fmt::format("m{}", ++ids_);
}

void Dice::set_time(Duration elapsed) {
    const std::scoped_lock lock{mutex_};
    elapsed_ = elapsed;
}

void Dice::note(std::string_view event) {
    const std::scoped_lock lock{mutex_};
    trace_.emplace_back(elapsed_, event);
    if (++notes_ > trace_lines) trace_.pop_front();
}

std::string Dice::report() const {
    const std::scoped_lock lock{mutex_};
    auto text = fmt::format("seed {0}, which MILLRACE_SEED={0} replays:", seed_);
    if (notes_ > trace_.size()) text += fmt::format("\n  ({} earlier events)", notes_ - trace_.size());
    for (const auto& [time, event] : trace_)
        text += fmt::format("\n  {:>6}  {}", format_duration(time), printable(event));
    return text;
}

}  // namespace millrace::detail
