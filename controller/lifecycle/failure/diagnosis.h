#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "api/status.h"
#include "api/worker.h"
#include "lifecycle/step.h"

// Why a worker ended.
namespace shunter::lifecycle {

// What the runtime's rules make of a worker's failure.
struct Ruling {
  enum class Kind : uint8_t { kNone, kFree, kCount, kFail };
  Kind kind = Kind::kNone;
  api::FatalRule rule;  // For kFail.
};

// Values of a failure's `reason` that are Shunter's own.
inline constexpr std::string_view kHardwareError = "HardwareError";
inline constexpr std::string_view kExceededRequest = "ExceededRequest";

// How likely a failure is to be the cause of the others in its attempt, likeliest first.
enum class Blame : uint8_t {
  kCertain,
  kOwn,
  kUnexplained,  // A script under torchrun raised something that is not known.
  kSymptom,      // It lost touch with a peer.
};
Blame BlameOf(const api::Failure& record);
// That of its first failure.
inline Blame BlameIn(const api::AttemptRecord& record) {
  return record.failures.empty() ? Blame::kOwn : BlameOf(record.failures.front());
}

inline bool IsEviction(api::Cause cause) {
  return cause == api::Cause::kEvicted || cause == api::Cause::kPreempted || cause == api::Cause::kNodeShutdown;
}

struct WorkerFailure {
  api::Cause cause = api::Cause::kWorkerFailed;
  api::Failure record;
  bool step = false;
  std::string detail;           // Kubernetes' own words, if it gave any.
  std::string seen_at_version;  // Orders failures within one second.
  Blame blame = Blame::kOwn;
  // Set where the job itself may be the cause: how many such failures in a row are free.
  std::optional<int> free_times;
  // What a failure rule can match.
  std::optional<int> container_code;  // torchrun's, where the failure has the script's.
  std::string pod;                    // "namespace/name"
  std::string container;
  bool disrupted = false;
  Ruling ruling;

  bool IsCounted() const {
    if (ruling.kind != Ruling::Kind::kNone) return ruling.kind != Ruling::Kind::kFree;
    return cause == api::Cause::kWorkerFailed || cause == api::Cause::kStalled;
  }
  bool ExitedWith(std::span<const int> codes) const;
  // One line, such as "rank 2 on node-a exited with code 1: RuntimeError: out of memory".
  std::string Describe() const;
};

// "rank 2"; under a runtime with several jobs "rank 0 (launcher)", or a step's name alone.
std::string NameOfRank(api::PodId pod, std::string_view job);

// The time of a loss that waits for an outage to end.
inline constexpr Time kNever = Time::max();
// When the worker counts as lost with its node, which may be in the future. Nothing while the node does its part.
std::optional<Time> LossTime(const api::Worker& worker, const World& world);
bool IsLost(const api::Worker& worker, const World& world);

// A kubelet that stops a pod, for a shutdown or under pressure, reports the trainer's exit first and its own part in it
// only with the pod's last phase. While that phase is due, this is how long it is worth waiting for on a Ready node.
std::optional<Time> LastPhaseDue(const api::Worker& worker, const World& world);
// True while the exit may yet turn out not to be the trainer's own.
bool IsExitInDoubt(const api::Worker& worker, const World& world);

bool HasSucceeded(const api::Worker& worker, const World& world);

// Nothing while the worker is well, or has succeeded. `gone` tells that its pod no longer exists.
std::optional<WorkerFailure> Diagnose(const api::Worker& worker, bool gone, const World& world);

// The trainer's own failure, whatever has happened to its pod since.
std::optional<WorkerFailure> CrashOf(const api::Worker& worker, Time now);

WorkerFailure FailureOf(api::Cause cause, const api::Worker& worker, const std::optional<api::Notice>& notice,
                        Time now);
// For a rank whose pod tells nothing.
WorkerFailure FailureOf(api::Cause cause, int rank, std::string node, Time now);

// By blame, and then by time.
void SortCauseFirst(std::vector<WorkerFailure>& failures);

}  // namespace shunter::lifecycle
