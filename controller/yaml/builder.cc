#include "yaml/builder.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/text.h"

namespace shunter::yaml {

using nlohmann::json;

void Builder::Scalar(json value, int line, size_t anchor) {
  if (value.is_number_float() && !std::isfinite(value.get<double>())) {
    throw Refusal(line, "a number must be finite; put it in quotes if it is text");
  }
  const Size size{.nodes = ExpectsKey() ? 0U : 1U,
                  .bytes = value.is_string() ? value.get_ref<const std::string&>().size() : 0};
  Spend(size, line);
  Node node{.value = std::move(value), .position = {.line = line}};
  Remember(anchor, node, {.nodes = 1, .bytes = size.bytes});
  Add(std::move(node));
}

void Builder::MergeKey(int line) { open_.back().key = Key{.line = line, .merges = true}; }

void Builder::Alias(size_t anchor, int line) {
  const auto found = anchors_.find(anchor);
  if (found == anchors_.end()) throw Refusal(line, "an alias refers to a value that contains it");
  Spend(found->second.size, line);
  CheckDepth(found->second.node.height, line);
  Node node = found->second.node;
  node.position.line = line;
  Add(std::move(node));
}

void Builder::Open(json empty, int line, size_t anchor) {
  CheckDepth(1, line);
  open_.push_back({.node = {.value = std::move(empty), .position = {.line = line}, .height = 1},
                   .anchor = anchor,
                   .spent_before = spent_});
  Spend({.nodes = 1}, line);
}

void Builder::Close() {
  Collection closed = std::move(open_.back());
  open_.pop_back();
  for (Node& source : closed.merged) {
    if (!source.value.is_array()) {
      Merge(closed.node, source.value, source.position);
      continue;
    }
    for (size_t i = 0; i < source.value.size(); ++i) {
      Merge(closed.node, source.value[i], source.position.parts[std::to_string(i)]);
    }
  }
  Remember(closed.anchor, closed.node,
           {.nodes = spent_.nodes - closed.spent_before.nodes, .bytes = spent_.bytes - closed.spent_before.bytes});
  Add(std::move(closed.node));
}

void Builder::Spend(Size size, int line) {
  spent_.nodes += size.nodes;
  spent_.bytes += size.bytes;
  if (spent_.nodes > kMaxNodes) {
    throw Refusal(line, fmt::format("the input holds more than {} values, counting what aliases repeat", kMaxNodes));
  }
  if (spent_.bytes > kMaxExpandedBytes) {
    throw Refusal(line, fmt::format("aliases expand the input to more than {} MiB", kMaxExpandedBytes >> 20U));
  }
}

void Builder::CheckDepth(size_t height, int line) const {
  if (open_.size() + height > kMaxDepth) {
    throw Refusal(line, fmt::format("values are nested more than {} deep", kMaxDepth));
  }
}

void Builder::Remember(size_t anchor, const Node& node, Size size) {
  if (anchor == 0) return;
  Spend(size, node.position.line);  // The copy costs memory even if no alias uses it.
  anchors_[anchor] = {.node = node, .size = size};
}

void Builder::Add(Node node) {
  if (open_.empty()) return FinishDocument(std::move(node));
  if (ExpectsKey()) return SetKey(node);
  Collection& parent = open_.back();
  parent.node.height = std::max(parent.node.height, node.height + 1);
  if (const auto key = std::exchange(parent.key, std::nullopt)) return AddMember(parent, *key, std::move(node));
  parent.node.position.parts[std::to_string(parent.node.value.size())] = std::move(node.position);
  parent.node.value.push_back(std::move(node.value));
}

void Builder::SetKey(const Node& node) {
  const int line = node.position.line;
  if (node.value.is_null()) throw SyntaxRefusal(line, "a key is missing or null");
  if (node.value.is_structured()) {
    throw SyntaxRefusal(line, "a key must be text, not a map or a list; is a {{ template }} left unfilled?");
  }
  open_.back().key =
      Key{.name = node.value.is_string() ? node.value.get<std::string>() : node.value.dump(), .line = line};
}

void Builder::FinishDocument(Node node) {
  if (++documents_seen_ > kMaxDocuments) {
    throw Refusal(node.position.line, fmt::format("the input holds more than {} documents", kMaxDocuments));
  }
  anchors_.clear();
  if (!node.value.is_null()) documents_.emplace_back(std::move(node.value), std::move(node.position));
}

void Builder::AddMember(Collection& map, const Key& key, Node node) {
  node.position.line = key.line;
  if (key.merges) return map.merged.push_back(std::move(node));
  const auto [first, is_new] = map.node.position.parts.try_emplace(key.name, std::move(node.position));
  if (!is_new) {
    throw Refusal(key.line, fmt::format("duplicate key \"{}\", first set on line {}", OneLine(Head(key.name, 100)),
                                        first->second.line));
  }
  map.node.value[key.name] = std::move(node.value);
}

// Keys that are already there win: the map's own, then those of earlier sources.
void Builder::Merge(Node& into, json& from, Position& position) {
  if (!from.is_object()) throw Refusal(position.line, "<< needs a map or a list of maps");
  for (auto& [name, value] : from.get_ref<json::object_t&>()) {
    if (into.position.parts.try_emplace(name, std::move(position.parts[name])).second) {
      into.value[name] = std::move(value);
    }
  }
}

}  // namespace shunter::yaml
