#include <nlohmann/json.hpp>
#include <utility>

#include "yaml/yaml.h"

namespace shunter::yaml {
namespace {

// Takes the first step off `path`. Keys such as "nvidia.com/gpu" hold dots themselves, so the longest one wins.
const Position* Step(const Position& from, std::string_view& path) {
  const bool bracketed = path.starts_with('[');
  if (bracketed || path.starts_with('.')) path.remove_prefix(1);
  const std::string_view separators = bracketed ? "]" : ".[";
  for (size_t end = path.size(); end > 0; --end) {
    if (end < path.size() && !separators.contains(path[end])) continue;
    const auto found = from.parts.find(path.substr(0, end));
    if (found == from.parts.end()) continue;
    path.remove_prefix(end);
    if (path.starts_with(']')) path.remove_prefix(1);
    return &found->second;
  }
  return nullptr;
}

}  // namespace

Document::Document(nlohmann::json value, Position position)
    : value_(std::make_shared<const nlohmann::json>(std::move(value))),
      position_(std::make_shared<const Position>(std::move(position))) {}

int Document::LineOf(std::string_view path) const {
  const Position* nearest = position_.get();
  while (const Position* next = Step(*nearest, path)) nearest = next;
  return nearest->line;
}

}  // namespace shunter::yaml
