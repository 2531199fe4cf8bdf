#pragma once

#include <cstdint>
#include <iosfwd>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace shunter::sim {

// An API object or a part of one, readable without the JSON library's headers. Immutable and cheap to copy. Looking
// into something absent gives something absent.
class Value {
 public:
  Value() = default;
  explicit Value(nlohmann::json json);

  // Follows a path such as "status.history.0.cause".
  Value operator[](std::string_view path) const;
  // One member, whose name may hold dots, as a label's does.
  Value Key(std::string_view name) const;
  // The first item of a list with this text in `field`: env.Find("name", "PET_NNODES").
  Value Find(std::string_view field, std::string_view text) const;

  bool exists() const { return json_ != nullptr; }
  // A string as it is, anything else as JSON. Empty if absent.
  std::string text() const;
  // Zero unless it is a number.
  int64_t number() const;
  // Empty unless it is a list.
  std::vector<Value> items() const;
  // Null if absent.
  const nlohmann::json& json() const;

 private:
  Value Part(const nlohmann::json& part) const;

  std::shared_ptr<const nlohmann::json> json_;
};

std::ostream& operator<<(std::ostream& out, const Value& value);

}  // namespace shunter::sim
