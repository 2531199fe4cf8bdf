#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "api/internal_status.h"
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
  kTimeLimitExceeded,
  kCancelled,
  kResized,
  kMovedUp,
};
inline constexpr auto kCauseNames = std::to_array<std::string_view>(
    {"Completed",       "WorkerFailed",    "Evicted",           "Preempted",   "NodeShutdown", "NodeLost",
     "PodDeleted",      "KubeletRejected", "Stalled",           "AgentLost",   "GpuFault",     "CapacityLost",
     "ScheduleTimeout", "QuotaExceeded",   "CreateRefused",     "SpecChanged", "Suspended",    "DeadlineExceeded",
     "StartTimeout",    "LeftToTrainer",   "TimeLimitExceeded", "Cancelled",   "Resized",      "MovedUp"});

inline std::string_view NameOf(Phase phase) { return kPhaseNames.at(static_cast<size_t>(phase)); }
inline std::string_view NameOf(Cause cause) { return kCauseNames.at(static_cast<size_t>(cause)); }

// Shunter chose to restart the job with another placement.
inline bool IsResizeOrMove(Cause cause) { return cause == Cause::kResized || cause == Cause::kMovedUp; }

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

struct TrainJobStatus {
  std::optional<Phase> phase;
  std::string reason;
  std::string message;
  std::string ready;  // Such as "3/4", for `kubectl get`.
  std::optional<Placement> placement;
  int attempt = 0;
  int restarts = 0;
  std::vector<AttemptRecord> history;  // Oldest first.
  int64_t device_seconds = 0;          // As of the last other change.
  std::optional<double> goodput;       // Likewise.
  std::optional<Time> estimated_start;
  std::optional<Time> start_time;
  std::optional<Time> completion_time;
  int64_t observed_generation = 0;
  std::vector<ReplicatedJobStatus> jobs_status;
  std::vector<std::string> ignored_fields;
  std::vector<Condition> conditions;
  Opaque trainer_status;  // As it is stored, whoever wrote it. ProgressIn() reads it.
  InternalStatus internal;

  bool IsFinished() const { return phase == Phase::kComplete || phase == Phase::kFailed; }
  bool operator==(const TrainJobStatus&) const = default;
};

}  // namespace shunter::api
