#include <millrace/test.hpp>

#include <fmt/core.h>

#include "core/environment.hpp"
#include "core/refuse.hpp"
#include "core/text.hpp"
#include "harness/dice.hpp"

namespace millrace::test {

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

}  // namespace millrace::test
