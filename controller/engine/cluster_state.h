#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "engine/change.h"
#include "engine/claim_index.h"
#include "engine/job_info.h"
#include "placement/cache/cluster_cache.h"

namespace shunter::engine {

// The engine's picture of the cluster. Each change wakes the jobs that it concerns.
class ClusterState : public lifecycle::JobDirectory {
 public:
  using Slots = std::map<std::string, JobSlot, std::less<>>;
  // Asks for a pass over the job "namespace/name", or over the one that has the allocation with this key.
  using Wake = std::function<void(const std::string&)>;

  ClusterState(const devices::Catalogue& catalogue, Wake wake, placement::Scaling scaling = {})
      : cache(catalogue, scaling), catalogue_(catalogue), wake_(std::move(wake)) {}

  // An older version of a job than the one known is ignored, unless it is from a live read.
  void SetJob(JobPtr job, bool live = false);
  void RemoveJob(const api::TrainJob& job);
  // `before` or `after` is null for a pod that is new or gone. `last` is the final state of one that is gone.
  void ChangePod(const api::ObservedPod* before, const api::ObservedPod* after, const api::ObservedPod* last);
  void SetNode(placement::NodePtr node, Time now);
  void RemoveNode(const std::string& name);
  void SetTrainerRunning(bool running);
  void Apply(const Update<api::AcceleratorPool>& pool);
  void Apply(const Update<api::AcceleratorReservation>& reservation);
  void Apply(const Update<api::Team>& team);
  void Apply(const Update<api::ScaleEvent>& update);
  void Apply(const Update<api::PodEvent>& event);
  void Apply(const Update<api::JobService>& update);
  void Apply(const Update<OwningJob>& owner);
  void Apply(const Update<StoredRuntime>& stored);
  void Apply(const Update<api::ResourceSlice>& slice) { TakeInventory(claims_.Apply(slice)); }
  void Apply(const Update<api::ResourceClaim>& claim) { TakeInventory(claims_.Apply(claim)); }
  // Tells of a change to the claim templates of a namespace, or with none to the device classes.
  void ResolveClaimsAgain(std::string_view ns);
  // Null removes it.
  void SetRuntime(const std::string& key, RuntimePtr runtime);
  // For a live read of a runtime that the watch has shown. If it is the newer, it stands until the watch reaches it.
  void AdvanceRuntime(const std::string& key, RuntimePtr read);
  // Tells of a change to `related` that may concern the waiting jobs of a namespace, or with none of all.
  void WakeWaiting(std::string_view ns);

  // They may have to leave for a planned start.
  void WakeSpotJobsUnder(std::span<const placement::Hold> holds) const;

  // The job "namespace/name", or null.
  const JobInfo* FindJob(std::string_view key) const;
  const api::TrainJob* FindStored(std::string_view key) const override;
  std::vector<const api::TrainJob*> DependantsOf(std::string_view key) const override;
  // Whether this very job, and not another of its name, is known.
  bool Knows(const api::TrainJob& job) const;
  // Brings the job's resolution up to date with its spec and runtime.
  void Resolve(JobInfo& info) const;
  lifecycle::Children ChildrenOf(const JobSlot& slot) const;
  lifecycle::Trainer TrainerFor(const api::TrainJob& job) const;
  bool HasWorker(const api::TrainJob& job, std::string_view pod_name) const;
  // Brings the cache up to date with what the slot holds.
  void UpdateAllocation(const std::string& key, const JobSlot& slot, const lifecycle::Children& children);
  // Call it before the woken jobs are stepped.
  void SettleCache(Time now);
  static std::string RuntimeKeyOf(const api::TrainJob& job);
  // The key of the ConfigMap that the job needs, or empty text.
  static std::string StoredRuntimeKeyOf(const JobInfo& info);
  // Calls `visit` for each job of the namespace, or with none of the cluster.
  void ForEachJob(std::string_view ns, const std::function<void(const std::string&, JobInfo&)>& visit) const;

  void WakeJob(const std::string& key) const { wake_(key); }

  placement::ClusterCache cache;
  lifecycle::RelatedObjects related;
  std::string agent_image{render::kDefaultAgentImage};
  Slots slots;
  std::map<std::string, RuntimePtr, std::less<>> stored_runtimes;
  std::set<std::string, std::less<>> runtimes_just_stored;  // Not yet shown by the watch.
  bool stored_runtime_arrived = false;                      // Its job may have gone before the watch showed it.

 private:
  void SetWorker(lifecycle::WorkerPtr worker, bool gone);
  void MarkRebooted(const placement::NodeInfo& node_info);
  void WakeJobsOn(std::string_view node) const;
  void WakeHolders() const;
  void TakeInventory(const ClaimIndex::Nodes& nodes);
  void CountClaims(const std::string& node, const devices::ClaimHolder& holder, const api::Resources& amounts,
                   int sign);
  void NoteStockOut(const placement::Flavor& flavor, const api::StockOut& stock_out, const std::string& ns);
  void FollowRelations(const api::TrainJob* before, const api::TrainJob* after);
  RuntimePtr RuntimeFor(const JobInfo& info) const;

  const devices::Catalogue& catalogue_;
  const Wake wake_;
  ClaimIndex claims_;
  std::map<std::string, RuntimePtr, std::less<>> runtimes_;   // A cluster-scoped one has the key "/name".
  std::set<std::string> runtimes_ahead_;                      // Of the watch.
  std::set<std::pair<std::string, std::string>> dependants_;  // A job's key, and the key of one that runs after it.
  std::map<std::pair<std::string, std::string>, api::PodEvent> pod_events_;  // By the pod's key and its own.
  std::multiset<std::string> job_set_owners_;                                // UIDs.
  std::set<std::string> exhausted_;  // The teams whose jobs have been told of that.
  bool trainer_running_ = false;
};

}  // namespace shunter::engine
