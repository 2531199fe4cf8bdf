#pragma once

#include <cstddef>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "yaml/yaml.h"

namespace shunter::yaml {

// The only way out of a parser's callbacks. It never leaves ReadDocuments.
struct Refusal : std::runtime_error {
  Refusal(int at, const std::string& message) : std::runtime_error(message), line(at) {}
  int line;
};

// One that may only be the effect of a typo nearby.
struct SyntaxRefusal : Refusal {
  using Refusal::Refusal;
};

// Assembles documents from a parser's events, and enforces the limits. Throws Refusal. An anchor of 0 is none.
class Builder {
 public:
  bool ExpectsKey() const { return !open_.empty() && open_.back().node.value.is_object() && !open_.back().key; }

  size_t values_seen() const { return spent_.nodes; }

  void Scalar(nlohmann::json value, int line, size_t anchor = 0);
  // The unquoted key "<<".
  void MergeKey(int line);
  void Alias(size_t anchor, int line);
  // `empty` is an object or an array.
  void Open(nlohmann::json empty, int line, size_t anchor = 0);
  void Close();

  std::vector<Document> TakeDocuments() { return std::move(documents_); }

 private:
  struct Size {
    size_t nodes = 0;
    size_t bytes = 0;
  };
  struct Node {
    nlohmann::json value;
    Position position;
    size_t height = 0;
  };
  struct Key {
    std::string name;
    int line = 0;
    bool merges = false;
  };
  struct Collection {
    Node node;
    size_t anchor = 0;
    Size spent_before;
    std::optional<Key> key;
    std::vector<Node> merged;
  };
  struct Anchored {
    Node node;
    Size size;
  };

  void Spend(Size size, int line);
  void CheckDepth(size_t height, int line) const;
  void Remember(size_t anchor, const Node& node, Size size);
  void Add(Node node);
  void SetKey(const Node& node);
  void FinishDocument(Node node);
  static void AddMember(Collection& map, const Key& key, Node node);
  static void Merge(Node& into, nlohmann::json& from, Position& position);

  std::vector<Collection> open_;
  std::map<size_t, Anchored> anchors_;
  Size spent_;
  size_t documents_seen_ = 0;
  std::vector<Document> documents_;
};

}  // namespace shunter::yaml
