#include "drivers/amqp/attach.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "core/text.hpp"
#include "drivers/amqp/ladder.hpp"

namespace millrace::amqp {
namespace {

using namespace std::chrono_literals;
using Kind = driver::Address::Kind;

constexpr std::string_view fanout = "fanout", topic = "topic", direct = "direct", other = "other";

// No message can reach this limit. It stands for -1, which RabbitMQ 3 takes as "drop at the first return", and for
// none, which is 20 on RabbitMQ 4. Also, a queue with no limit puts what is returned at the back, not in its place.
const Arguments& quorum_arguments() {
    static const Arguments arguments{{"x-queue-type", "quorum"}, {"x-delivery-limit", 1'000'000'000'000'000}};
    return arguments;
}

bool has_wildcard(const std::string& binding) {
    return std::ranges::any_of(split(binding, '.'), [](std::string_view word) { return word == "*" || word == "#"; });
}

}  // namespace

Attach::Attach(Session& session, const driver::Address& address, driver::Declare declare, Role role)
    : Errand(session),
      address_(address),
      declares_(declare == driver::Declare::yes),
      role_(role),
      queue_(session.settings().queue_of(address)) {
    if (address.kind == Kind::replies) {
        role == Role::consumer ? create_queue() : attached();
        return;
    }
    const bool lent = session.settings().lends_queue_to(address);
    const bool joins = address.ephemeral || !address.bindings.empty() || (declares_ && !lent);
    address.kind == Kind::topic || (address.kind == Kind::group && joins) ? find_exchange() : find_queue();
}

bool Attach::may_create(std::string_view what, const std::string& name, bool allowed) {
    if (!allowed) {
        fail({ErrorCode::not_found,
              fmt::format("{} {} does not exist in vhost {}", what, quote(name), quote(session_.settings().vhost))});
    } else if (name.starts_with("amq.")) {
        fail({ErrorCode::invalid_argument,
              fmt::format("cannot create {} {}: RabbitMQ reserves names that start with amq.", what, quote(name))});
    }
    return !done();
}

/// Whether someone else has just made it in another way, so that it is worth looking once more.
bool Attach::lost_race(const Reply& reply) { return reply.says("inequivalent arg") && !std::exchange(raced_, true); }

void Attach::find_exchange() {
    ask(request::find_exchange(address_.name), [this](const Reply& reply) {
        const bool type_matters = address_.kind == Kind::group || !address_.bindings.empty();
        if (reply.missing()) {
            create_exchange();
        } else if (reply.code != Reply::ok) {
            fail(error_of(reply));
        } else if (type_matters && role_ != Role::producer) {
            learn_exchange_type(0);
        } else {
            find_queue();
        }
    });
}

void Attach::create_exchange() {
    if (!may_create("exchange", address_.name, declares_)) return;
    const auto type = address_.bindings.empty() ? fanout : topic;
    ask(request::declare_exchange(address_.name, type), [this, type](const Reply& reply) {
        if (reply.code == Reply::ok) {
            exchange_type_ = type;
            created_ = true;
            find_queue();
        } else {
            lost_race(reply) ? find_exchange() : fail(error_of(reply));
        }
    });
}

// AMQP has no way to ask. But declaring an existing exchange changes nothing, and its type is compared first.
void Attach::learn_exchange_type(std::size_t guess) {
    const auto guesses =
        address_.bindings.empty() ? std::array{fanout, topic, direct} : std::array{topic, fanout, direct};
    if (guess == guesses.size()) {
        exchange_type_ = other;
        check_exchange_type();
        return;
    }
    ask(request::declare_exchange(address_.name, guesses[guess]),
        [this, guess, type = guesses[guess]](const Reply& reply) {
            const bool wrong = reply.says("inequivalent arg 'type'");
            if (!wrong && (reply.code == Reply::ok || reply.says("inequivalent arg"))) exchange_type_ = type;
            wrong ? learn_exchange_type(guess + 1) : check_exchange_type();
        });
}

void Attach::check_exchange_type() {
    const auto& bindings = address_.bindings;
    const auto refuse = [this](std::string_view what_it_does, std::string_view remedy) {
        fail({ErrorCode::unsupported, fmt::format("exchange {} exists and {}; {}, or use a topic exchange",
                                                  quote(address_.name), what_it_does, remedy)});
    };
    if (exchange_type_ == direct && (bindings.empty() || std::ranges::any_of(bindings, has_wildcard))) {
        refuse("is direct, so it matches only whole routing keys", "list each key in the bindings");
    } else if (exchange_type_ == fanout && !bindings.empty()) {
        refuse("is a fanout, which would ignore the bindings", "remove them");
    } else if (exchange_type_ == other && !bindings.empty()) {
        refuse("is of a type that would ignore the bindings", "remove them");
    } else {
        find_queue();
    }
}

void Attach::find_queue() {
    if (address_.kind == Kind::topic || (address_.ephemeral && role_ == Role::survey)) {
        attached();
    } else if (address_.ephemeral && role_ == Role::consumer) {
        create_queue();
    } else {
        ask(request::find_queue(queue_), [this](const Reply& reply) {
            if (reply.code == Reply::ok) {
                bind();
            } else if (reply.missing()) {
                create_queue();
            } else if (reply.code == Reply::resource_locked && role_ != Role::consumer) {
                attached();  // Another connection's exclusive queue can be published to.
            } else {
                fail(error_of(reply));
            }
        });
    }
}

void Attach::create_queue() {
    const auto& settings = session_.settings();
    const bool allowed = address_.ephemeral ? role_ == Role::consumer : declares_ && !settings.lends_queue_to(address_);
    if (!may_create("queue", queue_, allowed)) return;
    const auto classic = classic_arguments();
    const auto declaration = address_.ephemeral
                                 ? request::declare_exclusive_queue(queue_, classic)
                                 : request::declare_queue(queue_, settings.quorum ? quorum_arguments() : classic);
    // A queue that was left unbound would pass for a working one, so the bindings go in the same write.
    const auto requests = bindings(true);
    ask(declaration, [this, last = requests.empty()](const Reply& reply) {
        if (reply.code != Reply::ok) {
            lost_race(reply) ? find_queue() : fail(error_of(reply));
        } else if (last) {
            attached();
        }
    });
    for (const auto& request : requests) {
        ask(request, [this, last = &request == &requests.back()](const Reply& reply) {
            if (reply.code != Reply::ok) {
                ask(request::delete_idle_queue(queue_), [this, error = error_of(reply)](const Reply&) { fail(error); });
            } else if (last) {
                attached();
            }
        });
    }
}

Arguments Attach::classic_arguments() const {
    Arguments arguments;
    // A vhost's default type could turn a queue with no type into a quorum one, which RabbitMQ 4 lets drop messages.
    if (session_.major_version() > 3) arguments.push_back({"x-queue-type", "classic"});
    if (wanted_priorities() > 0) arguments.push_back({"x-max-priority", wanted_priorities()});
    return arguments;
}

// Each level costs the broker a queue of its own, and dead letters are read oldest first.
int Attach::wanted_priorities() const {
    return address_.dead_letters || address_.kind == Kind::replies ? 0 : session_.settings().max_priority;
}

void Attach::bind() {
    run(bindings(created_), [this] { attached(); });
}

std::vector<Request> Attach::bindings(bool unjoined) const {
    auto keys = address_.bindings;
    // Bindings cannot be listed, so "#" on an existing queue might widen a filter that this caller knows nothing of.
    const bool harmless = !keys.empty() || exchange_type_ == fanout;
    std::vector<Request> requests;
    if (address_.kind == Kind::group && (unjoined || (declares_ && harmless && role_ != Role::producer))) {
        if (keys.empty()) keys.emplace_back("#");
        for (const auto& key : keys) requests.push_back(request::bind_queue(queue_, address_.name, key, {}));
    }
    return requests;
}

void Attach::attached() {
    if (role_ == Role::producer) {
        finish();
        return;
    }
    const std::size_t usual_size = (session_.major_version() == 3 ? 128U : 16U) << 20U;
    capabilities_ = {.durable = !address_.ephemeral,
                     .filters = true,
                     .carries_replies = true,
                     .max_priority = wanted_priorities(),
                     .max_delay = declares_ ? ladder::max_delay : 0s,
                     .max_hold = 30min,
                     .max_bytes = session_.settings().max_message_size.value_or(usual_size),
                     .max_window = 4096,
                     .publish_window = 4096};
    if (address_.kind == Kind::topic) {
        capabilities_.destination = "exchange " + quote(address_.name);
        finish();
    } else if (address_.kind == Kind::replies) {
        capabilities_.destination = "reply queues";
        finish();
    } else if (address_.ephemeral) {
        capabilities_.destination = "exclusive queue " + quote(queue_);
        finish();
    } else {
        learn_queue_type();
    }
}

// No kind of queue takes this subscription (a stream wants a prefetch), and the refusal names the kind.
void Attach::learn_queue_type() {
    ask(request::consume(queue_, "millrace", {{"x-stream-offset", "next"}}), [this](const Reply& reply) {
        if (role_ == Role::consumer && reply.code == Reply::access_refused) return fail(error_of(reply));
        // Each new subscription would start at a stream's end, and skip what had not been delivered.
        if (role_ == Role::consumer && reply.says("prefetch count is not set")) {
            return fail({ErrorCode::unsupported, quote(queue_) + " is a stream; use a classic or quorum queue"});
        }
        const auto is = [&](std::string_view type) { return reply.text.ends_with(type); };
        const bool classic = is("type rabbit_classic_queue"), quorum = is("type rabbit_quorum_queue");
        const std::string_view type = classic ? "classic " : quorum ? "quorum " : "";
        capabilities_.destination = fmt::format("{}queue {}", type, quote(queue_));
        capabilities_.counts_deliveries = quorum;
        capabilities_.limits_deliveries = !classic;
        maybe_quorum_ = !classic;
        if (quorum) {
            capabilities_.max_priority = 0;
            learn_limit();
        } else {
            role_ == Role::survey&& capabilities_.max_priority > 0 ? learn_priorities() : find_ladder(0);
        }
    });
}

void Attach::learn_limit() {
    ask(request::declare_queue(queue_, quorum_arguments()), [this](const Reply& reply) {
        const bool unlimited =
            session_.major_version() > 3 && reply.says("arg 'x-delivery-limit'") && reply.says("current is '-1'");
        capabilities_.limits_deliveries = reply.code != Reply::ok && !unlimited;
        find_ladder(0);
    });
}

// A queue takes any priority, and ignores what is above its own limit. Where the broker stops at another difference, or
// we may not ask, the URL is believed.
void Attach::learn_priorities() {
    ask(request::declare_queue(queue_, classic_arguments()), [this](const Reply& reply) {
        if (reply.says("inequivalent arg 'x-max-priority'")) {
            // It ends in "but current is '5'", or "none".
            const auto parts = split(reply.text, '\'');
            capabilities_.max_priority = parse_number<std::uint8_t>(parts[parts.size() - 2]).value_or(0);
        }
        find_ladder(0);
    });
}

// From the top, because that is the rung least likely to have been made.
void Attach::find_ladder(int found) {
    if (declares_ || role_ == Role::consumer || found == ladder::height) {
        capabilities_.max_delay = ladder::max_delay;
        finish();
        return;
    }
    ask(request::find_queue(ladder::name_of(ladder::height - 1 - found)),
        [this, found](const Reply& reply) { reply.code == Reply::ok ? find_ladder(found + 1) : finish(); });
}

}  // namespace millrace::amqp
