#pragma once

#include <millrace/millrace.hpp>

#include <gmock/gmock.h>

#include <optional>
#include <string>
#include <vector>

namespace millrace {

/// An app whose tests run on the harness. Its URL leads nowhere.
class Simulated : public testing::Test {
protected:
    using Texts = std::vector<std::string>;

    Simulated() {
        app.logger([this](const LogRecord& record) { log.push_back(record.text); });
    }

    /// Made at first use, so register everything before.
    test::Harness& harness() { return harness_ ? *harness_ : harness_.emplace(app); }

    /// Publishes to "in", and works until nothing more is due.
    template <class T>
    void handle(const T& value, const PublishOptions& options = {}) {
        harness().publish("in", value, options);
        harness().drain();
    }

    Texts dead_reasons(std::string_view name = "in") {
        Texts reasons;
        for (const auto& message : harness().dead_letters(name))
            reasons.push_back(message.dead_letter().value().reason);
        return reasons;
    }

    Texts seen, log;
    App app{{.name = "tests", .url = "nowhere://"}};

private:
    std::optional<test::Harness> harness_;
};

}  // namespace millrace
