#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "api/status.h"
#include "api/worker.h"
#include "lifecycle/step.h"

// Why a worker ended.
namespace shunter::lifecycle {

// What the runtime's failure rules make of a trouble.
struct Ruling {
  enum class Kind : uint8_t { kNone, kFree, kCount, kFail };
  Kind kind = Kind::kNone;
  api::FatalRule rule;  // For kFail.
};

struct Trouble {
  api::Cause cause = api::Cause::kWorkerFailed;
  api::Failure failure;
  std::string detail;           // Kubernetes' own words, if it gave any.
  std::string seen_at_version;  // Orders troubles within one second.
  // What a failure rule can match.
  std::string pod;  // "namespace/name"
  std::string container;
  bool disrupted = false;
  Ruling ruling;

  bool IsCounted() const {
    if (ruling.kind != Ruling::Kind::kNone) return ruling.kind != Ruling::Kind::kFree;
    return cause == api::Cause::kWorkerFailed || cause == api::Cause::kStalled;
  }
  // One line, such as "rank 2 on node-a exited with code 1: RuntimeError: out of memory".
  std::string Describe() const;
};

// "rank 2"; under a runtime with several jobs "rank 0 (launcher)", or a step's name alone.
std::string NameOfRank(int rank, std::string_view job);

// When the node counts as lost, which may be in the future. Nothing while it answers.
std::optional<Time> LossTime(std::string_view node, const World& world);
bool IsLost(std::string_view node, const World& world);

// A kubelet that stops a pod, for a shutdown or under pressure, reports the trainer's exit first and its own part in it
// only with the pod's last phase. While that phase is due, this is how long it is worth waiting for on a Ready node.
std::optional<Time> LastPhaseDue(const api::Worker& worker, const World& world);
// True while the exit may yet turn out not to be the trainer's own.
bool IsExitInDoubt(const api::Worker& worker, const World& world);

bool HasSucceeded(const api::Worker& worker, const World& world);

// Nothing while the worker is well, or has succeeded. `gone` tells that its pod no longer exists.
std::optional<Trouble> Diagnose(const api::Worker& worker, bool gone, const World& world);

// The trainer's own failure, whatever has happened to its pod since.
std::optional<Trouble> CrashOf(const api::Worker& worker, Time now);

Trouble TroubleOf(api::Cause cause, const api::Worker& worker, const std::optional<api::Notice>& notice, Time now);
// For a rank whose pod tells nothing.
Trouble TroubleOf(api::Cause cause, int rank, std::string node, Time now);

void SortEarliestFirst(std::vector<Trouble>& troubles);

}  // namespace shunter::lifecycle
