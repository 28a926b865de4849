#include "drivers/amqp/unsettled.hpp"

#include <algorithm>

namespace millrace::amqp {

std::size_t Unsettled::count_after(std::uint64_t tag) const {
    return static_cast<std::size_t>(tags_.end() - std::ranges::upper_bound(tags_, tag, {}, &Held::tag));
}

bool Unsettled::contains(std::uint64_t tag) const { return std::ranges::binary_search(tags_, tag, {}, &Held::tag); }

void Unsettled::settle(std::vector<driver::Settlement>& settlements, std::vector<Answer>& answers) {
    const auto tag_of = [](const driver::Settlement& settlement) { return settlement.token.sequence; };
    if (!std::ranges::is_sorted(settlements, {}, tag_of)) std::ranges::sort(settlements, {}, tag_of);

    std::size_t run = 0;  // How many the last answer covers.
    for (const auto& [token, verb] : settlements) {
        const auto tag = token.sequence;
        const bool keeps = verb == driver::Settlement::Verb::keep;
        if (!keeps && kept_ == 0 && !tags_.empty() && first() == tag) {
            bytes_ -= tags_.front().bytes;
            tags_.pop_front();
            const bool has_room = verb == driver::Settlement::Verb::ack || run < most_released_at_once;
            if (run > 0 && has_room && answers.back().verb == verb) {
                answers.back() = {tag, verb, true};
                ++run;
            } else {
                run = 1;
                answers.push_back({tag, verb, false});
            }
        } else if (const auto found = std::ranges::lower_bound(tags_, tag, {}, &Held::tag);
                   found != tags_.end() && found->tag == tag) {
            bytes_ -= found->bytes;
            tags_.erase(found);
            if (keeps) {
                ++kept_;
            } else {
                answers.push_back({tag, verb, false});
            }
        }
    }
}

}  // namespace millrace::amqp
