#include "devices/cards.h"

#include <algorithm>
#include <cstdlib>

#include "api/codec/mappings.h"
#include "devices/names.h"
#include "yaml/yaml.h"

namespace shunter::devices {

void Map(api::Fields& field, Platform& platform) {
  field("labels", platform.labels);
  field("vendor", platform.vendor);
  field("valuesOf", platform.values_of);
  field("onEveryNode", platform.on_every_node);
  field("models", platform.models);
}

namespace {

constexpr std::string_view kText =
#include "cards.yaml.inc"
    ;

struct Card {
  std::vector<std::string> types;
  std::string vendor{kNvidia};
  std::vector<std::string> products;
  std::optional<api::Quantity> memory;
};

void Map(api::Fields& field, Card& card) {
  field("types", card.types);
  field("vendor", card.vendor);
  field("products", card.products);
  field("memory", card.memory);
}

struct Table {
  std::vector<Platform> platforms;
  std::vector<Card> cards;
};

void Map(api::Fields& field, Table& table) {
  field("cards", table.cards);
  field("platforms", table.platforms);
}

const Table& BuiltInTable() {
  static const Table kTable = [] {
    const auto documents = yaml::ReadDocuments(kText);
    if (!documents || documents->size() != 1) std::abort();
    std::vector<api::FieldError> errors;
    auto table = api::Read<Table>(documents->front().value(), &errors);
    if (!errors.empty()) std::abort();
    return table;
  }();
  return kTable;
}

std::string KeyOf(std::string_view text) {
  std::string key = NormalizeModel(text);
  std::erase(key, '-');
  return key;
}

void Add(const Card& card, const std::string& product, Cards& cards) {
  const int64_t bytes = card.memory ? card.memory->RoundedUp() : 0;
  cards.memory_bytes = cards.products.empty() ? bytes : std::min(cards.memory_bytes, bytes);
  cards.vendor = card.vendor;
  cards.products.push_back(product);
  cards.names.insert(NormalizeModel(product));
}

std::map<std::string, Cards> IndexCards() {
  std::map<std::string, Cards> by_type;
  std::map<std::string, Cards> by_product;
  for (const Card& card : BuiltInTable().cards) {
    for (const std::string& product : card.products) {
      Add(card, product, by_product[KeyOf(product)]);
      for (const std::string& type : card.types) Add(card, product, by_type[KeyOf(type)]);
    }
  }
  // A cloud's label, or an autoscaled pool, may give a node any short name for the same cards.
  for (const std::string& type : CardTypes()) {
    const std::vector<std::string>& products = by_type.at(KeyOf(type)).products;
    for (auto& [key, cards] : by_type) {
      if (cards.products == products) cards.names.insert({type, KeyOf(type)});
    }
  }
  by_type.merge(by_product);
  return by_type;
}

}  // namespace

std::optional<Cards> FindCards(std::string_view type) {
  static const std::map<std::string, Cards> kIndex = IndexCards();
  const auto found = kIndex.find(KeyOf(type));
  return found == kIndex.end() ? std::nullopt : std::optional(found->second);
}

std::vector<std::string> CardTypes() {
  std::vector<std::string> types;
  for (const Card& card : BuiltInTable().cards) types.insert(types.end(), card.types.begin(), card.types.end());
  return types;
}

std::string_view Platform::TypeOf(std::string_view value) const {
  const std::string name = NormalizeModel(value);
  for (const auto& [type, values] : models) {
    if (std::ranges::find(values, name, NormalizeModel) != values.end()) return type;
  }
  return {};
}

const std::vector<Platform>& Platforms() { return BuiltInTable().platforms; }

}  // namespace shunter::devices
