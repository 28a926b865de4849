#include "exec/answer.hpp"
#include "fuzz.hpp"

void fuzz(std::string_view input) {
    using millrace::child::Answer;
    const auto answer = unless_refused([&] { return Answer::parse(input); });
    if (!answer) return;
    require(answer->outcome.delay() >= millrace::Duration::zero(), "a wait is not negative");
    require(!answer->blank || answer->outcome.is_ok(), "an empty line is an ack");
    for (const auto& member : answer->members) require(member.members.empty(), "a list holds no list");

    if (input.ends_with('\r')) return;
    const auto from_windows = Answer::parse(std::string{input} + '\r');
    require(from_windows.outcome == answer->outcome && from_windows.id == answer->id &&
                from_windows.members.size() == answer->members.size(),
            "CRLF changes nothing");
}
