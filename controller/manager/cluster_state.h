#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "kube/clock.h"
#include "lifecycle/step.h"
#include "placement/books.h"

namespace shunter::manager {

using JobPtr = std::shared_ptr<const api::TrainJob>;
using RuntimePtr = std::shared_ptr<const api::Runtime>;

// A status on its way to the server. It stays until the job's resource version moves on, so that a plan whose write has
// an unknown outcome keeps its devices.
struct PendingStatus {
  api::TrainJobStatus status;
  std::string base_version;
  std::vector<lifecycle::Event> events;
  lifecycle::Tally tally;
  bool in_flight = false;
  bool stored = false;
};

// How long the watch is given to show a new pod. One that is created and deleted while the watch is down is never
// shown.
inline constexpr Seconds kWatchPatience{30};

// A pod that has been asked for, and that the watch has not shown yet.
struct PendingPod {
  enum class State : uint8_t {
    kBusy,      // A create or a read is queued or in flight.
    kAccepted,  // It exists. The watch should show it by `check_at`.
    kDoubtful,  // The create failed, but may have been applied, now or earlier. A live read must tell.
  };
  std::string name;
  State state = State::kBusy;
  bool sent = false;
  kube::Instant check_at;
  std::optional<lifecycle::CreateRefusal> refusal;  // Stands if the read finds nothing.
};

// One TrainJob, for as long as its UID exists. All but `job` may be forgotten at any moment.
struct JobState {
  JobPtr job;  // The newest version known, from the watch or from a reply.
  lifecycle::Resolution resolution;
  std::string resolved_from;  // What `resolution` depends on.
  std::vector<lifecycle::WorkerPtr> departed;

  // What the executor has under way, or has learnt.
  std::optional<PendingStatus> pending;
  std::map<int, PendingPod> creating;
  std::set<int> reading;
  std::set<int> absent;
  std::optional<lifecycle::CreateRefusal> refusal;
  std::set<std::string> supplying;  // By name.
  std::set<lifecycle::Support> supplied;
  std::string agent_key;
  bool creating_service = false;
  bool service_created = false;
  bool deleting = false;
  kube::Instant last_write;

  // What the queue has given it while a write was under way. The books hold it until the next step.
  std::optional<placement::Grant> grant;

  // The status that the operator means the job to have.
  const api::TrainJobStatus& Intended() const { return pending ? pending->status : job->status; }
  // The first refusal stands, and only in a stage that creates something.
  void Refuse(lifecycle::CreateRefusal why);
};

// All that goes under one "namespace/name". Pods outlive their job, and the next job of that name must wait for them.
struct JobSlot {
  std::shared_ptr<JobState> state;  // Null when no job has the name.
  std::string deleted_uid;
  std::map<std::string, lifecycle::WorkerPtr> workers;  // By UID.
  std::optional<std::string> service_owner;             // The UID that controls the Service.

  std::map<std::string, bool> deleting;  // By UID: whether by force.
  std::set<std::string> expediting;
  std::set<std::string> nodes_asked;  // Those of its pods that the watch had not shown.
  // By rank: the names of the pods that a deleted job had asked for, and that the watch has not shown.
  std::map<int, std::string> unseen;
  std::optional<kube::Instant> unseen_until;
  std::set<std::string> detaching;
  std::set<std::string> linked;  // The UIDs whose agents the channel has been given.
  kube::Instant next_pass;
  kube::Instant retry_at;  // After a failed call, nothing is sent before this.
  std::string last_error;

  std::map<placement::Supply, int64_t> metered;
  api::Tier metered_tier = api::Tier::kGuaranteed;
  int stuck_workers = 0;
  bool starting = false;  // As of its last pass.

  bool IsUnused() const { return !state && workers.empty() && unseen.empty() && !service_owner; }
};

// The operator's picture of the cluster, fed by the watches. It does no I/O. Use it on one thread.
class ClusterState : public lifecycle::JobDirectory {
 public:
  using Slots = std::map<std::string, JobSlot, std::less<>>;
  // Asks for a pass over the job "namespace/name".
  using Wake = std::function<void(const std::string&)>;

  ClusterState(const devices::Catalogue& catalogue, Wake wake, placement::Scaling scaling = {})
      : books(catalogue, scaling), catalogue_(catalogue), wake_(std::move(wake)) {}

  // An older version of a job than the one known is ignored, unless it is from a live read.
  void SetJob(JobPtr job, bool live = false);
  void RemoveJob(const api::TrainJob& job);
  // `before` or `after` is null for a pod that is new or gone. `last` is the final state of one that is gone.
  void ChangePod(const api::ObservedPod* before, const api::ObservedPod* after, const api::ObservedPod* last);
  void SetNode(placement::NodePtr node, Time now);
  void RemoveNode(const std::string& name);
  void SetPool(api::AcceleratorPool pool);
  void RemovePool(const std::string& name);
  void SetReservation(api::AcceleratorReservation reservation);
  void RemoveReservation(const std::string& name) { books.RemoveReservation(name); }
  void SetScaleEvent(api::ScaleEvent event);
  void RemoveScaleEvent(const api::ScaleEvent& event);
  // A null runtime or snapshot, or an absent owner, removes the object.
  void SetRuntime(const std::string& key, RuntimePtr runtime);
  void SetSnapshot(const std::string& key, RuntimePtr snapshot);
  void SetService(const std::string& key, std::optional<std::string> owner_uid);
  // Tells of a change to `surroundings` that may concern the waiting jobs of a namespace, or with none of all.
  void WakeWaiting(std::string_view ns);

  // The job "namespace/name", or null.
  const JobState* FindJob(std::string_view key) const;
  const api::TrainJob* FindStored(std::string_view key) const override;
  std::vector<const api::TrainJob*> DependantsOf(std::string_view key) const override;
  // Whether this very job, and not another of its name, is known.
  bool Knows(const api::TrainJob& job) const;
  // Brings the job's resolution up to date with its spec and runtime.
  void Resolve(JobState& state) const;
  lifecycle::Children ChildrenOf(const JobSlot& slot) const;
  bool HasWorker(const api::TrainJob& job, std::string_view pod_name) const;
  // Brings the books up to date with what the slot holds.
  void UpdateHolding(const std::string& key, const JobSlot& slot, const lifecycle::Children& children);
  // Call it before the woken jobs are stepped.
  void SettleBooks(Time now);
  // The key of the ConfigMap that the job needs, or empty text.
  static std::string SnapshotKeyOf(const JobState& state);
  // Calls `visit` for each job of the namespace, or with none of the cluster.
  void ForEachJob(std::string_view ns, const std::function<void(const std::string&, JobState&)>& visit) const;

  void WakeJob(const std::string& key) const { wake_(key); }

  placement::Books books;
  lifecycle::Surroundings surroundings;
  std::string agent_image{render::kDefaultAgentImage};
  Slots slots;
  std::map<std::string, RuntimePtr, std::less<>> snapshots;
  std::set<std::string, std::less<>> snapshots_created;  // Not yet shown by the watch.
  bool snapshot_arrived = false;                         // Its job may have gone before the watch showed it.

 private:
  void SetWorker(lifecycle::WorkerPtr worker, bool gone);
  void WakeJobsOn(std::string_view node) const;
  void WakeHolders() const;
  void FollowRelations(const api::TrainJob* before, const api::TrainJob* after);
  RuntimePtr RuntimeFor(const JobState& state) const;

  const devices::Catalogue& catalogue_;
  const Wake wake_;
  std::map<std::string, RuntimePtr, std::less<>> runtimes_;   // A cluster-scoped one has the key "/name".
  std::set<std::pair<std::string, std::string>> dependants_;  // A job's key, and the key of one that runs after it.
};

}  // namespace shunter::manager
