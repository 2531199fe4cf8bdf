#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "api/node_fault.h"
#include "api/pod_event.h"
#include "api/train_job.h"
#include "api/worker.h"
#include "lifecycle/spec/demand.h"
#include "lifecycle/spec/resolution.h"
#include "placement/queue/queue.h"
#include "render/objects.h"

namespace shunter::lifecycle {

using WorkerPtr = std::shared_ptr<const api::Worker>;

// The operator's timers.
struct Timings {
  Seconds unreachable_wait{60};
  Seconds cool_down{60};
  Seconds avoid_node{600};
  Seconds fault_memory = std::chrono::weeks(1);
  Seconds stuck_after{60};     // Past the end of a pod's grace period.
  Seconds stock_out_wait{10};  // An autoscaler that has refused a pod gets this long to try elsewhere.
  Seconds agent_timeout{10};
};

enum class ServiceState : uint8_t {
  kMissing,
  kPresent,
  kPredecessors,  // It belongs to a deleted job of the same name, and will be collected.
  kOwnerless,     // It is just like the job's, as after a restore from a backup.
};

// Kubeflow Trainer's controller.
enum class Trainer : uint8_t {
  kAbsent,
  kRunning,  // Its webhook configuration exists.
  kHasJob,   // The job owns a JobSet.
};

// The API server's answer to a create that sending it again would not change.
struct CreateRefusal {
  std::string message;
  std::string quota;  // The ResourceQuota that was exceeded, if that was the cause.

  api::Cause cause() const { return quota.empty() ? api::Cause::kCreateRefused : api::Cause::kQuotaExceeded; }
};

// An object that a job's pods mount, and that Shunter creates for it.
struct MountedObject {
  enum class Kind : uint8_t { kClaim, kSshKey, kHostfile, kAgentKey, kClaimTemplate, kComputeDomain };
  Kind kind = Kind::kClaim;
  std::string name;
  size_t index = 0;      // Of the claim, or of the hostfile's choice.
  std::string manifest;  // Of a ResourceClaimTemplate or a ComputeDomain.
  auto operator<=>(const MountedObject&) const = default;
};

MountedObject AgentKeyOf(const api::TrainJob& job);

// What has been seen of the objects under one job's name.
struct Children {
  std::vector<WorkerPtr> workers;   // Also those of a deleted job of that name.
  std::vector<WorkerPtr> departed;  // The last sight of pods that are gone.
  std::set<api::PodId> creating;    // Asked for, and not seen yet.
  std::set<int> absent;             // Ranks that a live read did not find.
  std::optional<CreateRefusal> refusal;
  ServiceState service = ServiceState::kMissing;
  std::string pod_behind_service;  // A live pod that is not the job's, and that an ownerless Service selects.
  Trainer trainer = Trainer::kAbsent;
  bool runtime_stored = false;
  std::set<MountedObject> mounted_ready;  // Known to exist, and to be the job's own.
  bool knows_agent_key = false;
  bool holds_claims = false;                // They are freed a moment after their pods have gone.
  std::optional<api::Admission> promotion;  // The queue has made it, and the status does not show it yet.

  // By the pod's UID.
  std::multimap<std::string, api::PodEvent> pod_events;
  std::set<std::string> events_read;                  // By a live read, since it ended.
  std::map<std::string, std::string> script_outputs;  // From its log. Empty if that could not be read.
};

// Shunter's other jobs as they are stored, by "namespace/name".
class JobDirectory {
 public:
  virtual ~JobDirectory() = default;
  virtual const api::TrainJob* FindStored(std::string_view key) const = 0;
  // Those that list the job in `spec.after`.
  virtual std::vector<const api::TrainJob*> DependantsOf(std::string_view key) const = 0;
};

// All that is not one job's own. The cache must be settled.
struct World {
  const placement::ClusterCache& cache;
  std::span<const placement::Hold> holds;  // By the queue, for jobs that have waited too long.
  const RelatedObjects& related;
  const JobDirectory& jobs;
  Timings timings;
  Time now;
  // Whether a waiting job needs room in the flavor.
  std::function<bool(const placement::Flavor&)> is_wanted = [](const placement::Flavor& /*flavor*/) { return false; };
  bool queue_served = false;  // So running jobs may take what is still idle.
};

// Whether the holder's pods fill its seats, so that the scheduler sees them as taken.
bool IsRunning(const placement::Allocation& holder, const World& world);

struct Deletion {
  WorkerPtr worker;
  bool force = false;
  bool only_as_seen = false;            // Not if the pod has changed since.
  std::optional<Seconds> grace_period;  // In place of the pod's own, which is longer.
};

struct AgentCall {
  WorkerPtr worker;
  channel::Call call;
};

// Each is safe to repeat.
struct Actions {
  bool store_runtime = false;
  bool create_service = false;
  bool adopt_service = false;  // Unless a pod is behind it.
  std::vector<MountedObject> create_mounted;
  std::vector<render::Seat> create;  // For the choice `create_choice`.
  int create_choice = 0;
  std::vector<int> read;  // Ranks to look for with a live read.
  std::vector<WorkerPtr> read_events;
  std::vector<WorkerPtr> read_logs;
  std::vector<Deletion> remove;
  std::vector<WorkerPtr> stop_sidecars;
  std::vector<AgentCall> calls;
  std::vector<WorkerPtr> detach;  // Pods whose agent should end with its trainer.
  bool retry_refused = false;     // Forget the refusal, and back off before the next create.
  bool delete_compute_domain = false;
  bool delete_job = false;
};

struct Event {
  bool warning = false;
  std::string reason;
  std::string message;
};

// For whom a job gave way.
enum class Beneficiary : uint8_t { kReservation, kGuaranteedJob, kMaintenance, kOwnTeam };
inline constexpr auto kBeneficiaryNames =
    std::to_array<std::string_view>({"Reservation", "GuaranteedJob", "Maintenance", "OwnTeam"});

// What the metrics count.
struct Counts {
  std::optional<placement::Reason> fallback;
  std::optional<api::Cause> restart;
  std::optional<Beneficiary> eviction;
  std::optional<api::AfterTimeLimit> time_limit;
  bool backfill = false;
  std::optional<Duration> past_planned_start;
  std::optional<Duration> queue_wait;
  std::optional<Duration> recovery;
};

enum class StatusChange : uint8_t {
  kNone,
  kCosmetic,  // Only words and the ready count: it may be written later, or never.
  kProgress,  // Only what its trainers have reported.
  kDecisive,  // It records an intent, so there are no actions until it is stored.
};

struct Decision {
  api::TrainJobStatus status;
  StatusChange change = StatusChange::kNone;
  // These two follow the status, once it is stored.
  std::vector<Event> events;
  Counts counts;
  Actions actions;
  // Set while the job waits for capacity. Without a verdict the decision is incomplete and must not be carried out.
  std::optional<placement::QueuedJob> queued;
  std::optional<placement::QueuedJob> borrower;  // Set while it runs as Spot and would be Guaranteed.
  // The least idle room with which it would grow or move up. Step it again after the queue if any of these may fit.
  std::vector<placement::Option> upgrades;
  std::vector<std::pair<std::string, api::Fault>>
      node_faults;  // Each is told until the failed attempt's pods are gone.
  int stuck_workers = 0;
  std::optional<Time> wake_at;
};

// One job's next move. `verdict` answers the queued job that a step on the same input gave, or is null.
// `world.cache` must hold FootprintOf() this job.
Decision Step(const api::TrainJob& job, const Resolution& resolution, const Children& children, const World& world,
              const placement::Verdict* verdict);

// The move for pods whose job is gone. Those of `deleted_uid`, a job that was seen to be deleted, are removed at once;
// others are left to the garbage collector, in case it is the job that has not been seen yet.
Decision StepOrphans(const Children& children, std::string_view deleted_uid, const World& world);

// Such as "2 workers with 8 x h100 each, as Spot".
std::string DescribePlacement(const api::Placement& placement);

// Whether the last sight of a pod that is gone can still change a step.
bool StillMatters(const api::Worker& departed, const api::TrainJob& job);

}  // namespace shunter::lifecycle
