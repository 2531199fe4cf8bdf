#pragma once

#include <map>
#include <set>

#include "devices/dra/inventory.h"
#include "engine/change.h"

namespace shunter::engine {

// Joins ResourceSlices, ResourceClaims and the workers that they were made for, which come in any order. Each change
// returns the nodes whose inventory it may have changed.
class ClaimIndex {
 public:
  using Nodes = std::set<std::string>;

  Nodes Apply(const Update<api::ResourceSlice>& slice);
  Nodes Apply(const Update<api::ResourceClaim>& claim);
  Nodes AddWorker(const api::Worker& worker);
  // Its claims stay its job's until they are freed.
  void RemoveWorker(const api::Worker& worker) { jobs_.erase(worker.uid); }

  // Null if the node has no slices. Those that have vanished are remembered while it `exists`.
  std::shared_ptr<const devices::Inventory> InventoryOf(const std::string& node, bool exists);

 private:
  struct NodeSlices {
    std::vector<devices::SlicePtr> present;  // By name.
    std::vector<devices::SlicePtr> vanished;
  };
  struct HeldClaim {
    std::shared_ptr<const api::ResourceClaim> claim;
    std::string job;
  };

  Nodes NodesOf(const api::ResourceClaim& claim) const;

  std::map<std::string, NodeSlices> slices_;               // By node.
  std::map<std::string, std::string> node_of_;             // By pool.
  std::map<std::string, HeldClaim> claims_;                // By key.
  std::set<std::pair<std::string, std::string>> by_pool_;  // A pool, and the key of a claim on it.
  std::set<std::pair<std::string, std::string>> by_pod_;   // A pod's UID, and the key of its claim.
  std::map<std::string, std::string> jobs_;                // By the UID of a worker that has claims.
};

}  // namespace shunter::engine
