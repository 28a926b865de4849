// Types as JSON, and a type with a codec of its own.

#include <millrace/millrace.hpp>

#include <iostream>

enum class State { open, paid };
MILLRACE_ENUM(State, open, paid)

struct Item {
    std::string sku;
    int qty;
};
MILLRACE_FIELDS(Item, sku, qty)

struct Order {
    std::int64_t id;
    State state;
    std::vector<Item> items;
    std::optional<std::string> note;
};
MILLRACE_FIELDS(Order, id, state, items, note)

void validate(const Item& item) {
    if (item.qty < 1) throw std::invalid_argument("qty must be positive");
}

struct Celsius {
    int degrees;
};

template <>
struct millrace::Codec<Celsius> {
    static constexpr std::string_view content_type = "text/x-celsius";
    static std::string encode(const Celsius& value) { return std::to_string(value.degrees) + " C"; }
    static Celsius decode(std::string_view body) { return {std::stoi(std::string{body})}; }
};

int main() {
    const std::string text = millrace::to_json(Order{7, State::paid, {{"tea", 2}}, {}});
    // {"id":7,"state":"paid","items":[{"sku":"tea","qty":2}]}
    const auto order = millrace::from_json<Order>(text);
    std::cout << text << '\n' << order.items.at(0).sku << '\n';

    auto json = millrace::Json::object({{"id", 7}, {"tags", millrace::Json::array({"new", "paid"})}});
    json["item"] = Item{"tea", 2};
    json["ship"]["city"] = "Leeds";
    std::cout << json["item"]["qty"].as<int>() << '\n';
    for (const auto& tag : json["tags"]) std::cout << tag << '\n';

    const auto readings = millrace::connect("memory:").queue("readings");
    readings.publish(Celsius{21});
    std::cout << readings.receive().at(0).message().body() << '\n';
}
