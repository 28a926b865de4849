#include "app/dice.hpp"

#include <fmt/core.h>

#include "core/environment.hpp"
#include "core/refuse.hpp"
#include "core/text.hpp"

namespace millrace {
namespace detail {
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

}  // namespace detail

namespace test {

Simulation::Simulation(std::uint64_t seed, const Faults& faults)
    : dice_(std::make_shared<detail::Dice>(seed, faults)) {}
std::uint64_t Simulation::seed() const { return dice_->seed(); }
std::string Simulation::report() const { return dice_->report(); }

void simulate(std::uint64_t seeds, const std::function<void(const Simulation&)>& scenario, const Faults& faults) {
    const auto run = [&](std::uint64_t seed) {
        const Simulation simulation{seed, faults};
        try {
            scenario(simulation);
        } catch (...) {
            throw Error{ErrorCode::handler_failed,
                        fmt::format("{}\n{}", describe(std::current_exception()), simulation.report())};
        }
    };
    if (seeds == 0) refuse("a simulation needs at least one seed");
    const auto chosen = environment("MILLRACE_SEED").value_or("");
    if (trim(chosen).empty()) {
        for (std::uint64_t done = 0; done < seeds; ++done) run(done + 1);
    } else if (const auto seed = parse_number<std::uint64_t>(trim(chosen))) {
        run(*seed);
    } else {
        refuse(fmt::format("MILLRACE_SEED is {}, and must be a whole number", quote(chosen)));
    }
}

}  // namespace test
}  // namespace millrace
