#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "api/meta.h"
#include "api/tier.h"
#include "base/time.h"

namespace shunter::api {

enum class Phase : uint8_t { kQueued, kStarting, kRunning, kRestarting, kSuspended, kComplete, kFailed };
inline constexpr auto kPhaseNames =
    std::to_array<std::string_view>({"Queued", "Starting", "Running", "Restarting", "Suspended", "Complete", "Failed"});

// Why an attempt ended.
enum class Cause : uint8_t {
  kCompleted,
  kWorkerFailed,
  kEvicted,
  kPreempted,
  kNodeShutdown,
  kNodeLost,
  kPodDeleted,
  kKubeletRejected,
  kStalled,
  kAgentLost,
  kGpuFault,
  kCapacityLost,
  kScheduleTimeout,
  kQuotaExceeded,
  kCreateRefused,
  kSpecChanged,
  kSuspended,
  kDeadlineExceeded,
  kStartTimeout,
  kLeftToTrainer,
};
inline constexpr auto kCauseNames = std::to_array<std::string_view>(
    {"Completed",   "WorkerFailed", "Evicted",          "Preempted",     "NodeShutdown",
     "NodeLost",    "PodDeleted",   "KubeletRejected",  "Stalled",       "AgentLost",
     "GpuFault",    "CapacityLost", "ScheduleTimeout",  "QuotaExceeded", "CreateRefused",
     "SpecChanged", "Suspended",    "DeadlineExceeded", "StartTimeout",  "LeftToTrainer"});

inline std::string_view NameOf(Phase phase) { return kPhaseNames.at(static_cast<size_t>(phase)); }
inline std::string_view NameOf(Cause cause) { return kCauseNames.at(static_cast<size_t>(cause)); }

struct Placement {
  int choice = 0;
  std::string accelerator;  // Empty for a job with no devices, like `pool`.
  int count = 0;
  int num_nodes = 0;
  std::string pool;
  Tier tier = Tier::kGuaranteed;  // The one now in force.
  std::string reservation;

  bool operator==(const Placement&) const = default;
};

struct Failure {
  int rank = 0;
  std::string node;
  std::optional<int> exit_code;
  std::string reason;
  std::string log_tail;
  std::optional<Time> time;
  std::string job;  // Set when the runtime has several.
  bool operator==(const Failure&) const = default;
};

inline constexpr size_t kMaxFailures = 3;

// An attempt that has ended.
struct AttemptRecord {
  int attempt = 0;
  Time start_time;
  Time end_time;
  std::string accelerator;
  Cause cause = Cause::kCompleted;
  bool counted = false;
  std::string message;
  std::vector<Failure> failures;
  bool operator==(const AttemptRecord&) const = default;
};

struct Condition {
  std::string type;
  std::string status;
  std::string reason;
  std::string message;
  Time last_transition;
  bool operator==(const Condition&) const = default;
};

// Counts Jobs as JobSet does, not pods.
struct ReplicatedJobStatus {
  std::string name;
  int ready = 0;
  int succeeded = 0;
  int failed = 0;
  int active = 0;
  int suspended = 0;
  bool operator==(const ReplicatedJobStatus&) const = default;
};

enum class Stage : uint8_t {
  kWaiting,   // There is no plan: the job is queued, suspended or finished.
  kStarting,  // The plan is recorded, and missing ranks are created.
  kRunning,   // Every rank has started, so a missing one is a failure.
  kStopping,  // An attempt has failed. The plan is kept while its pods go.
};

// What follows kStopping.
enum class Sequel : uint8_t {
  kSamePlacement,  // Stay, if that still fits.
  kBestChoice,     // Walk the choices from the first.
  kFailure,        // The restarts are used up, or a rule of the runtime says so.
};

// The cloud had no machines for a pool, which then adds no nodes for other jobs either.
struct StockOut {
  Time until;
  bool verified = false;  // No user of the job's namespace could have made it up, so it holds for every namespace.

  auto operator<=>(const StockOut&) const = default;
};

// A pool where this job's pods were not scheduled in time.
struct CoolDown {
  std::string pool;
  std::string accelerator;
  Time until;
  std::optional<StockOut> stock_out;
  bool growth_only = false;  // The job waited for new nodes, and may still have those that are there.

  auto operator<=>(const CoolDown&) const = default;
};

struct AvoidedNode {
  std::string name;
  Time until;
  bool excluded = false;  // Otherwise the node is only the last resort.
  auto operator<=>(const AvoidedNode&) const = default;
};

// Devices that a job has under a reservation.
struct Charge {
  std::string reservation;
  std::string uid;
  int64_t devices = 0;
  std::optional<Time> end;  // As it was last honoured.

  bool operator==(const Charge&) const = default;
};

// The terms on which a job was last placed. A restart in the same place keeps them.
struct Admission {
  int number = 0;  // With `time`, it tells one admission from any other under the job's name.
  Time time;
  Tier tier = Tier::kGuaranteed;
  int priority = 0;
  std::vector<Charge> charges;

  bool operator==(const Admission&) const = default;
};

// A Spot job that must make room.
struct Victim {
  std::string job;  // "namespace/name"
  int admission = 0;
  Time admitted;

  bool Is(const Admission& other) const { return admission == other.number && admitted == other.time; }
  bool operator==(const Victim&) const = default;
};

// The node of each rank.
struct NodePlan {
  std::vector<std::string> nodes;
  bool operator==(const NodePlan&) const = default;
};

// A rule of the runtime that fails the job.
struct FatalRule {
  std::string reason;
  std::string field;
  bool operator==(const FatalRule&) const = default;
};

using RankSet = std::set<int>;

inline constexpr int kInternalVersion = 1;

// What a restarted operator needs. This is stored data: docs/architecture.md gives its format.
struct InternalStatus {
  int version = kInternalVersion;
  Stage stage = Stage::kWaiting;
  std::optional<Sequel> sequel;
  std::optional<FatalRule> fatal_rule;  // With Sequel::kFailure, unless the restarts are used up.
  std::string runtime_hash;
  std::string trainer_hash;  // Of the `spec.trainer` that the plan was made for.
  std::string choice_key;    // Finds the placed choice again, wherever it stands in the list.
  std::string ran_on;        // The key of the choice that last reached Running.
  NodePlan plan;
  bool unpinned = false;    // From now on.
  bool loose = false;       // For this plan: its pods are not pinned.
  bool scaling_up = false;  // For this plan: an autoscaler has said that it adds nodes.
  bool gated = false;       // For this attempt: a pod has a scheduling gate.
  std::optional<Time> ungated_at;

  // A pod's generation is the attempt that created it.
  int generation = 0;
  std::map<int, int> replaced;  // By rank, for those replaced alone since `generation`.
  int in_place = 0;             // The last attempt since `generation` that kept pods of an earlier one.
  RankSet succeeded;
  int companions = 0;  // Ranks after the planned ones, whose pods are left to the scheduler.

  // The pods that run before the job is placed. Their ranks are negative, and are stored without the sign.
  std::map<int, int> steps;  // The generation of each that has been asked for.
  RankSet steps_done;
  bool steps_ran = false;

  std::optional<Time> first_queued;
  std::optional<Time> waiting_since;
  std::optional<Time> resumed;
  std::optional<Time> attempt_started;
  std::optional<Time> running_since;
  std::optional<Time> cause_awaited_since;
  std::optional<Time> restarting_since;
  std::optional<Time> not_before;
  int rapid_restarts = 0;
  int setbacks = 0;        // Withdrawals since the job last ran.
  int start_timeouts = 0;  // Since it last ran, or was edited.
  bool restored = false;   // It found its Service with no owner, so its other objects may have none either.

  std::vector<CoolDown> cool_downs;
  std::vector<AvoidedNode> avoided_nodes;
  std::string quota;  // The ResourceQuota that refused a pod.
  Admission admission;
  std::vector<Victim> victims;   // While there are any, the plan is only a claim.
  std::vector<std::string> met;  // The names in `spec.after` that have ended as they should.

  // The last attempt in which every rank started anew.
  int GangAttempt() const { return in_place > generation ? in_place : generation; }
  // 0 for a step that has not been asked for.
  int GenerationOf(int rank) const {
    if (rank < 0) return steps.contains(-rank) ? steps.at(-rank) : 0;
    const auto found = replaced.find(rank);
    return found == replaced.end() ? generation : found->second;
  }
  bool operator==(const InternalStatus&) const = default;
};

struct TrainJobStatus {
  std::optional<Phase> phase;
  std::string reason;
  std::string message;
  std::string ready;  // Such as "3/4", for `kubectl get`.
  std::optional<Placement> placement;
  int attempt = 0;
  int restarts = 0;
  std::vector<AttemptRecord> history;  // Oldest first.
  std::optional<Time> start_time;
  std::optional<Time> completion_time;
  int64_t observed_generation = 0;
  std::vector<ReplicatedJobStatus> jobs_status;
  std::vector<std::string> ignored_fields;
  std::vector<Condition> conditions;
  Opaque trainer_status;  // The progress that Kubeflow Trainer recorded. Only kept.
  InternalStatus internal;

  bool IsFinished() const { return phase == Phase::kComplete || phase == Phase::kFailed; }
  bool operator==(const TrainJobStatus&) const = default;
};

}  // namespace shunter::api
