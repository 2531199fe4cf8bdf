#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "api/cluster.h"
#include "devices/offer.h"

namespace shunter::placement {

// Amounts by node name.
using NodeAmounts = std::map<std::string, api::Resources, std::less<>>;

// One accelerator in one pool. A MIG profile on a model is an accelerator of its own.
struct Supply {
  std::string pool;
  std::string accelerator;
  auto operator<=>(const Supply&) const = default;
};

Supply SupplyOf(const devices::Offer& offer);

// Shared with the cache, since a node's labels are most of the operator's memory in a large cluster.
using NodePtr = std::shared_ptr<const api::Node>;

// Stands for a node that is not present. It offers nothing.
NodePtr NoNode();

enum class Presence : uint8_t {
  kUnseen,  // Pods name the node, but it has not been listed.
  kPresent,
  kDeleted,
};

struct NodeBook {
  Presence presence = Presence::kUnseen;
  NodePtr node = NoNode();
  std::vector<devices::Offer> offers;
  bool repartitioning = false;
  api::Resources foreign;    // Held by other people's pods.
  api::Resources resident;   // The part of `foreign` whose pods hold no accelerator, and so may never leave.
  api::Resources committed;  // Held by jobs, from the decision until their pods are gone.
  std::optional<Time> suspect_until;

  bool IsUsable() const;
  int64_t Free(std::string_view resource) const;
  const devices::Offer* OfferOf(std::string_view accelerator) const;
};

// Who holds what on each node. It is updated event by event, and gives the same answers as books built afresh.
// Not thread-safe. Pointers into it are valid until the next update.
class Books {
 public:
  using Members = std::map<std::string_view, const NodeBook*>;

  explicit Books(const devices::Catalogue& catalogue) : catalogue_(catalogue) {}

  void SetNode(NodePtr node);
  void SetNode(api::Node node) { SetNode(std::make_shared<const api::Node>(std::move(node))); }
  void RemoveNode(const std::string& name);
  void AddForeignPod(const std::string& node, const api::Resources& requests) { CountForeign(node, requests, 1); }
  void RemoveForeignPod(const std::string& node, const api::Resources& requests) { CountForeign(node, requests, -1); }
  // Replaces all that the job "namespace/name" holds.
  void SetHolding(const std::string& job, NodeAmounts holding);
  // Makes the node every job's last resort for a while.
  void Suspect(const std::string& node, Time until);

  const NodeBook* Find(std::string_view node) const;
  const Members& nodes() const { return present_; }
  const std::map<Supply, Members>& supplies() const { return supplies_; }

  const NodeAmounts& HoldingOf(std::string_view job) const;
  std::vector<std::string> JobsOn(std::string_view node) const;
  bool IsOvercommitted(std::string_view node) const;
  std::map<Supply, int64_t> DevicesBySupply(const NodeAmounts& amounts) const;
  int64_t DevicesIn(const api::Resources& resources) const;
  int64_t DevicesOfNamespace(std::string_view ns) const;

  // Each grows with every change; the second only with those after which more may fit.
  uint64_t changes() const { return changes_; }
  uint64_t gains() const { return gains_; }

 private:
  using Entry = std::map<std::string, NodeBook, std::less<>>::iterator;

  void CountForeign(const std::string& node, const api::Resources& requests, int sign);
  void Unlist(Entry entry);
  void DropIfUnused(Entry entry);

  const devices::Catalogue& catalogue_;
  std::map<std::string, NodeBook, std::less<>> books_;
  Members present_;
  std::map<Supply, Members> supplies_;
  std::map<std::string, NodeAmounts, std::less<>> holdings_;
  std::map<std::string, int64_t, std::less<>> namespace_devices_;
  uint64_t changes_ = 0;
  uint64_t gains_ = 0;
};

}  // namespace shunter::placement
