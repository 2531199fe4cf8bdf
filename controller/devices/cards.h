#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

// Short names for cards, and the labels of further platforms, from cards.yaml. They widen what a type takes, and never
// change a name that the catalogue gives to a node or a request.
namespace shunter::devices {

// What a type stands for among the cards.
struct Cards {
  std::string vendor;
  std::vector<std::string> products;  // Values of the vendor's label.
  std::set<std::string> names;        // The models that their nodes may go under.
  int64_t memory_bytes = 0;           // The least among them; 0 when unknown.
};

// By short name, else by product. Hyphens do not matter.
std::optional<Cards> FindCards(std::string_view type);
std::vector<std::string> CardTypes();

// Labels that name the model on nodes where none of the catalogue's sources does.
struct Platform {
  std::vector<std::string> labels;
  std::string vendor;          // When set, they say nothing of other vendors' devices.
  std::string values_of;       // The catalogue's source whose values they share.
  bool on_every_node = false;  // They are there with or without GPUs, so only a listed value means anything.
  std::map<std::string, std::vector<std::string>, std::less<>> models;  // Exact values, by type.

  // The type that lists the value, or empty text.
  std::string_view TypeOf(std::string_view value) const;
};

const std::vector<Platform>& Platforms();

}  // namespace shunter::devices
