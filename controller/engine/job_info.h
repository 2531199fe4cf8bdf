#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "api/cluster.h"
#include "lifecycle/spec/dry_run_pods.h"
#include "lifecycle/spec/neighbours.h"
#include "lifecycle/step.h"

// What the operator remembers of one job.
namespace shunter::engine {

using JobPtr = std::shared_ptr<const api::TrainJob>;
using RuntimePtr = std::shared_ptr<const api::Runtime>;
using BlueprintPtr = std::shared_ptr<const lifecycle::Blueprint>;

// One moment, on both clocks.
struct Now {
  Time wall;
  Instant steady;
};

// A status on its way to the server. It stays until the job's resource version moves on, so that a plan whose write has
// an unknown outcome keeps its devices.
struct PendingStatus {
  api::TrainJobStatus status;
  std::string base_version;
  std::vector<lifecycle::Event> events;
  lifecycle::Counts counts;
  bool in_flight = false;
  bool stored = false;
};

// How long the watch is given to show a new pod. One that is created and deleted while the watch is down is never
// shown.
inline constexpr Seconds kWatchTimeout{30};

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
  Instant check_at;
  std::optional<lifecycle::CreateRefusal> refusal;  // Stands if the read finds nothing.
};

// The dry runs of one pod, which may stand for those of several jobs.
struct DryRun {
  lifecycle::DryRunResult result;
  std::string job_uid;  // Whose pod was sent last.
  std::optional<Instant> answered;
  std::optional<Instant> repeat_at;  // Set while the answer may keep a job waiting, and may change.
  int repeats = 0;
  std::set<std::string> waiting;  // The jobs to wake. A call is under way while there are any.
};

struct JobDryRuns {
  struct Entry {
    lifecycle::DryRunPod pod;
    std::shared_ptr<DryRun> run;
    std::optional<lifecycle::NeighbourRule> rule;  // Then it looks for the pods that this is about, and sends none.
    bool of_plan = false;
  };
  std::vector<Entry> of_choices;
  std::vector<Entry> of_plan;        // For the roles and rules of each choice that has had a plan with victims.
  lifecycle::DryRunResults applied;  // What the blueprint was made with.
  int rechecked_attempt = 0;
};

// One TrainJob, for as long as its UID exists. All but `job` may be forgotten at any moment.
struct JobInfo {
  JobPtr job;  // The newest version known, from the watch or from a reply.
  lifecycle::Resolution resolution;
  std::string resolved_from;  // What `resolution` depends on.
  std::vector<lifecycle::WorkerPtr> departed;

  // The commands that are under way, and what they have shown. The driver notes that here.
  std::optional<PendingStatus> pending;
  std::map<api::PodId, PendingPod> creating;
  std::set<int> reading;
  std::set<int> absent;
  std::optional<lifecycle::CreateRefusal> refusal;
  std::set<std::string> creating_mounted;  // By name.
  std::set<lifecycle::MountedObject> mounted_ready;
  std::string agent_key;
  // As in lifecycle::Children.
  std::set<std::string> events_read;
  std::map<std::string, std::string> script_outputs;
  std::string pod_behind_service;
  bool reading_events = false;
  std::set<std::string> reading_logs;                // By UID.
  std::optional<Instant> next_adoption = Instant();  // Nothing while one is under way.
  bool creating_service = false;
  bool service_created = false;
  bool deleting = false;
  bool deleting_compute_domain = false;
  Instant last_write;
  enum class RuntimeCheck : uint8_t { kDue, kNext, kAsked, kDone } runtime_check = RuntimeCheck::kDue;

  JobDryRuns dry_runs;
  bool told_verdict = false;              // Its last write gave the queue's verdict on its present spec.
  std::optional<Instant> words_outdated;  // Since when.

  // What the queue has given it while a write or a dry run was under way. The cache holds it until the next step.
  std::optional<placement::Grant> grant;
  std::optional<api::Admission> promotion;  // Likewise.

  std::string Key() const { return job->meta.Key(); }
  // The status that the operator means the job to have.
  const api::TrainJobStatus& Intended() const { return pending ? pending->status : job->status; }
  // The first refusal stands, and only in a stage that creates something.
  void Refuse(lifecycle::CreateRefusal why);
  // A create waits its turn, and the job may move on meanwhile.
  bool StillWants(const render::Seat& seat) const;
};

using JobHandle = std::shared_ptr<JobInfo>;

// All that goes under one "namespace/name". Pods outlive their job, and the next job of that name must wait for them.
struct JobSlot {
  JobHandle info;  // Null when no job has the name.
  std::string deleted_uid;
  std::map<std::string, lifecycle::WorkerPtr> workers;  // By UID.
  std::optional<api::JobService> service;
  placement::Footprint claimed;  // What its pods' ResourceClaims hold. They are freed a moment after the pods.

  std::map<std::string, Seconds> deleting;  // By UID: the shortest grace period asked for.
  std::set<std::string> expediting;
  std::set<std::string> nodes_asked;  // Those of its pods that the watch had not shown.
  // The names of the pods that a deleted job had asked for, and that the watch has not shown.
  std::map<api::PodId, std::string> unseen;
  std::optional<Instant> unseen_until;
  std::set<std::string> detaching;
  std::set<std::string> linked;  // The UIDs whose agents the channel has been given.
  Instant next_pass;
  Instant retry_at;  // After a failed call, nothing is sent before this.
  std::string last_error;

  std::map<api::Tier, std::map<placement::Flavor, int64_t>> metered;
  int stuck_workers = 0;
  // As of its last pass. A start is held up once its reason tells of an obstacle, which may last for hours.
  enum class Start : uint8_t { kNone, kUnderWay, kHeldUp } start = Start::kNone;

  bool NeedsLink(const api::Worker& worker) const {
    return worker.HasLiveAgent() && info && info->job->meta.uid == worker.job_uid;
  }
  bool IsUnused() const {
    return !info && workers.empty() && unseen.empty() && !service && linked.empty() && claimed.empty();
  }
};

// Replaces the worker with a copy, and returns what is known of that one's agent.
api::AgentSight& EditAgent(lifecycle::WorkerPtr& worker);

}  // namespace shunter::engine
