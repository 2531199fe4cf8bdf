#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace shunter::yaml {

// Limits on one input. Nodes and text are counted after aliases are expanded.
inline constexpr size_t kMaxInputBytes = size_t{32} << 20U;
inline constexpr size_t kMaxExpandedBytes = size_t{64} << 20U;
inline constexpr size_t kMaxNodes = 1'000'000;
inline constexpr size_t kMaxDepth = 100;
inline constexpr size_t kMaxDocuments = 10'000;

// Where a value and its parts stand in the input. The items of a list are filed under their index in decimal.
struct Position {
  int line = 0;
  std::map<std::string, Position, std::less<>> parts;
};

// One document of an input. Immutable, and cheap to copy.
class Document {
 public:
  Document(nlohmann::json value, Position position);

  const nlohmann::json& value() const { return *value_; }

  // Lines count from 1, from the start of the input.
  int line() const { return position_->line; }

  // The line of a path such as "spec.trainer.env[0].name", else of its nearest ancestor that exists.
  int LineOf(std::string_view path) const;

 private:
  std::shared_ptr<const nlohmann::json> value_;
  std::shared_ptr<const Position> position_;
};

// Any text file as valid UTF-8 with "\n" line ends, and with no byte order mark at the start of any line.
Result<std::string> Normalize(std::string_view input);

// Reads YAML 1.1, as Kubernetes does, or a series of JSON values, in UTF-8 or in UTF-16 with a byte order mark.
// Empty documents are left out. Every error begins "line N: ".
Result<std::vector<Document>> ReadDocuments(std::string_view text);

// Block YAML that reads back as `value`, ending in a newline. Its text must be UTF-8, as that of parsed JSON is.
std::string Write(const nlohmann::json& value);

}  // namespace shunter::yaml
