#include "moment.hpp"

#include <millrace/error.hpp>

#include <algorithm>
#include <cctype>
#include <optional>

namespace millrace::cli {
namespace {

using namespace std::chrono_literals;

/// Takes a time in lower case apart from the left.
class TimeReader {
public:
    explicit TimeReader(std::string_view text) : rest_(text) {}

    std::optional<Moment> read() {
        const std::chrono::year year{digits(4, 2199)};
        const std::chrono::month month(after("-", 12));
        const auto date = year / month / after("-", 31);
        if (!date.ok() || year < std::chrono::year{1970}) return std::nullopt;
        time_ = std::chrono::sys_days{date};
        if (skip("t ")) read_clock();
        if (bad_ || !rest_.empty()) return std::nullopt;
        return Moment{time_, time_ + length_ - 1ms};
    }

private:
    void read_clock() {
        add(digits(2, 23), 1h);
        add(after(":", 59), 1min);
        if (skip(":")) add(digits(2, 60), 1s);
        if (length_ == 1s && skip(".,")) {
            add(digits(1, 9), 100ms);
            while (at_digit()) add(digits(1, 9), length_ / 10);
            length_ = 1ms;
        }
        skip(" ");
        if (rest_ == "z" || rest_ == "utc") rest_ = {};
        const bool west = rest_.starts_with('-');
        if (!skip("+-")) return;
        const std::chrono::hours hours{digits(2, 23)};
        const std::chrono::minutes minutes{skip(":") || at_digit() ? digits(2, 59) : 0};
        time_ += (hours + minutes) * (west ? 1 : -1);
    }

    void add(int count, std::chrono::milliseconds unit) {
        time_ += count * unit;
        length_ = unit;
    }

    bool at_digit() const { return !rest_.empty() && rest_.front() >= '0' && rest_.front() <= '9'; }

    bool skip(std::string_view any_of) {
        const bool found = rest_.find_first_of(any_of) == 0;
        if (found) rest_.remove_prefix(1);
        return found;
    }

    int digits(int count, int most) {
        int number = 0;
        for (; count > 0 && at_digit(); --count, rest_.remove_prefix(1)) number = (number * 10) + (rest_.front() - '0');
        bad_ = bad_ || count > 0 || number > most;
        return number;
    }

    int after(std::string_view separator, int most) {
        bad_ = !skip(separator) || bad_;
        return digits(2, most);
    }

    std::string_view rest_;
    Timestamp time_{};
    std::chrono::milliseconds length_ = 24h;
    bool bad_ = false;
};

/// In lower case, without the white space around it.
std::string plain_form(std::string_view text) {
    constexpr std::string_view blank = " \t\r\n";
    text.remove_prefix(std::min(text.find_first_not_of(blank), text.size()));
    std::string plain{text.substr(0, text.find_last_not_of(blank) + 1)};
    std::ranges::transform(plain, plain.begin(), [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
    return plain;
}

}  // namespace

Moment parse_moment(std::string_view typed) {
    auto text = plain_form(typed);
    if (const auto moment = TimeReader{text}.read()) return *moment;
    if (text.ends_with(" ago")) text.resize(text.rfind(' '));
    try {
        const auto ago = text == "now" ? Duration{} : parse_duration(text);
        const auto time =
            std::max(Timestamp{}, floor<std::chrono::milliseconds>(std::chrono::system_clock::now() - ago));
        return {time, time};
    } catch (const Error&) {
        throw Error{ErrorCode::invalid_argument,
                    "it takes a time such as 2027-01-31T14:00:00Z, 2027-01-31, or 2h for two hours ago"};
    }
}

std::string brief_time(Timestamp time) {
    constexpr auto length = std::string_view{"2000-01-01T00:00:00"}.size();
    return time == Timestamp{} ? "-" : format_timestamp(time).substr(0, length) + 'Z';
}

}  // namespace millrace::cli
