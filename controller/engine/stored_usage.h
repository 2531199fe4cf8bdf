#pragma once

#include <optional>
#include <set>
#include <string>

#include "engine/cluster_state.h"
#include "engine/commands.h"

namespace shunter::engine {

// Keeps the teams' use in the cluster: every few minutes while devices are in use, and as soon as any are given back.
class StoredUsage {
 public:
  // Both must outlive it.
  StoredUsage(ClusterState& state, Commands& commands) : state_(state), commands_(commands) {}

  void Apply(const Update<api::DeviceUsage>& update);
  // Starts from the stored record, and adds what the jobs show of the time since. Their allocations must be in the
  // cache.
  void BeginLeading(Now now);
  // Writes if that is due, and returns when it next will be.
  std::optional<Instant> WriteIfDue(Now now, bool paced);
  // With the stored object's metadata, or nothing if the write failed.
  void Written(std::optional<api::ObjectMeta> stored, Now now);
  // True if the job should not be deleted yet, since nothing else tells of its use. It is woken after the next write.
  bool Awaits(const std::string& key);

 private:
  bool HasUnsavedRelease() const { return saved_releases_ != state_.cache.releases(); }
  // False if there is none.
  bool AddUseSince(const JobSlot& slot, Time since, Time now);

  ClusterState& state_;
  Commands& commands_;
  std::optional<api::DeviceUsage> stored_;
  bool leading_ = false;
  Instant last_write_;
  Instant not_before_;
  std::optional<uint64_t> saved_releases_ = 0;
  std::optional<uint64_t> releases_in_flight_;
  // Jobs that wait for the next write, for the one in flight, and no longer.
  std::set<std::string> waiting_;
  std::set<std::string> in_flight_;
  std::set<std::string> cleared_;
};

}  // namespace shunter::engine
