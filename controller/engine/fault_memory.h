#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "api/node_fault.h"
#include "engine/change.h"
#include "engine/commands.h"
#include "placement/cache/cluster_cache.h"

namespace shunter::engine {

// Keeps each node's recent faults in its NodeFault, and tells the cache which nodes to use last.
class FaultMemory {
 public:
  // The first two must outlive it. With no `span` it remembers nothing.
  FaultMemory(placement::ClusterCache& cache, Commands& commands, Seconds span)
      : cache_(cache), commands_(commands), span_(span) {}

  void Apply(const Update<api::NodeFault>& update);
  // After the cache has heard of a change to the node.
  void SeeNode(const std::string& node);
  // It counts at once. The same fault may be told again.
  void Note(const std::string& node, const api::Fault& fault);

  // Writes what is new and deletes what has faded. Returns when it should next be called.
  std::optional<Time> WriteDue(Time now);
  // With the stored object, which has no faults after a deletion. Nothing if the write failed.
  void Written(const std::string& node, std::optional<api::NodeFault> stored, Time now);

 private:
  struct Entry {
    api::NodeFault stored;    // With no resource version if there is none.
    api::FaultRecord unsent;  // To be added to that.
    bool was_out = false;     // Of service, since its last fault.
    bool in_flight = false;
    Time not_before;

    api::FaultRecord Intended() const;
  };

  void TellCache(const std::string& node);
  // These two return when to look at the node again.
  std::optional<Time> Tend(const std::string& node, Time now);
  std::optional<Time> Store(const std::string& node, api::FaultRecord record, std::optional<Time> fades, Time now);

  placement::ClusterCache& cache_;
  Commands& commands_;
  const Seconds span_;
  std::map<std::string, Entry> entries_;
  std::set<std::pair<Time, std::string>> due_;
};

}  // namespace shunter::engine
