#include "lifecycle/failure/diagnosis.h"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "base/text.h"
#include "lifecycle/failure/evidence.h"

namespace shunter::lifecycle {
namespace {

using api::Cause;

constexpr size_t kMaxDetail = 300;
constexpr int kFreeNodeFaults = 5;

Cause CauseOfDisruption(const api::Notice& disruption) {
  if (disruption.reason == "PreemptionByScheduler") return Cause::kPreempted;
  if (disruption.reason == "DeletionByPodGC") return Cause::kNodeLost;
  const bool shutdown = disruption.reason == "TerminationByKubelet" && Lower(disruption.message).contains("shutdown");
  return shutdown ? Cause::kNodeShutdown : Cause::kEvicted;
}

// For a Failed pod with a reason of its own and no DisruptionTarget.
Cause CauseOfPodFailure(const api::Worker& worker) {
  const auto& [reason, message] = *worker.pod_failure;
  if (reason == "Terminated" || reason == "Shutdown" || reason == "NodeShutdown") return Cause::kNodeShutdown;
  if (reason == "NodeLost") return Cause::kNodeLost;
  if (reason == "DeadlineExceeded" || reason == api::kUnhealthy) return Cause::kWorkerFailed;
  if (reason != "Evicted" || !worker.started) return Cause::kKubeletRejected;
  // A pod that outgrew its own storage limit would do so again on any node.
  return message.contains("exceed") && message.contains("limit") ? Cause::kWorkerFailed : Cause::kEvicted;
}

bool WasStoppedByKubelet(const api::Worker& worker) {
  if (worker.disruption && worker.disruption->reason == "TerminationByKubelet") return true;
  return worker.pod_failure && CauseOfPodFailure(worker) != Cause::kKubeletRejected;
}

// Under pressure the kubelet names each container that used more than it requested.
WorkerFailure BlamingOveruse(WorkerFailure failure) {
  if (failure.cause != Cause::kEvicted || !failure.detail.contains(" was using ")) return failure;
  failure.record.reason = kExceededRequest;
  failure.blame = Blame::kCertain;
  failure.free_times = 1;
  return failure;
}

// A failure that looks like the trainer's, and that its node has probably caused.
std::optional<WorkerFailure> NodeFaultOf(const api::Worker& worker, Time now) {
  const auto suspect = [&](Cause cause, std::string_view reason, std::string_view said) {
    WorkerFailure failure = FailureOf(cause, worker, api::Notice{std::string(reason), std::string(said)}, now);
    failure.free_times = kFreeNodeFaults;
    return failure;
  };
  // CRI-O leaves such a container waiting.
  if (!worker.started && worker.blocked && worker.blocked->reason == "CreateContainerError" &&
      StartFaultIn(worker.blocked->message) == StartFault::kNode) {
    return FailureOf(Cause::kKubeletRejected, worker, worker.blocked, now);
  }
  if (!worker.exit || worker.exit->code == 0) return std::nullopt;
  const api::Exit& exit = *worker.exit;
  if (const std::string_view line = HardwareErrorIn(exit.message); !line.empty() && exit.reason != "StartError") {
    return suspect(Cause::kGpuFault, kHardwareError, line);
  }
  if (!exit.unprompted) return std::nullopt;
  if (exit.reason.ends_with("StartError") || exit.reason.ends_with("ContainerCannotRun")) {
    const StartFault fault = StartFaultIn(exit.message);
    if (fault == StartFault::kJob) return std::nullopt;
    WorkerFailure failure = suspect(Cause::kKubeletRejected, exit.reason, Tail(exit.message, kMaxDetail));
    if (fault == StartFault::kNode) failure.free_times.reset();
    return failure;
  }
  if ((exit.code == 255 && exit.reason.ends_with("Unknown")) || exit.reason == api::kContainerLost) {
    return suspect(Cause::kNodeLost, exit.reason, "the container runtime lost the container, as in a reboot");
  }
  return std::nullopt;
}

std::string WhatHappened(const WorkerFailure& failure) {
  const api::Failure& record = failure.record;
  const std::string reason = record.reason == "Error" || record.reason == NameOf(failure.cause)
                                 ? ""
                                 : fmt::format(" ({})", OneLine(record.reason));
  switch (failure.cause) {
    case Cause::kEvicted:
      return "was evicted" + reason;
    case Cause::kPreempted:
      return "was preempted";
    case Cause::kNodeShutdown:
      return "was stopped by a node shutdown";
    case Cause::kNodeLost:
      return "was lost with its node";
    case Cause::kPodDeleted:
      return "had its pod deleted";
    case Cause::kKubeletRejected:
      return "was rejected by the kubelet" + reason;
    case Cause::kStalled:
      return "fell silent";
    case Cause::kAgentLost:
      return "has an agent that does not answer";
    case Cause::kGpuFault:
      return record.reason == kHardwareError ? "met a hardware error" : "must leave its node for a GPU fault";
    case Cause::kCapacityLost:
      return "no longer fits there";
    default:
      return (record.exit_code.value_or(0) != 0 ? fmt::format("exited with code {}", *record.exit_code) : "failed") +
             reason;
  }
}

}  // namespace

std::string NameOfRank(api::PodId pod, std::string_view job) {
  if (job.empty()) return fmt::format("rank {}", pod.rank);
  return pod.step ? OneLine(job) : fmt::format("rank {} ({})", pod.rank, OneLine(job));
}

std::string WorkerFailure::Describe() const {
  const std::string_view said =
      detail.empty() && cause == Cause::kWorkerFailed ? MostTellingLine(record.log_tail) : detail;
  return fmt::format("{}{} {}{}", NameOfRank({record.rank, step}, record.job),
                     record.node.empty() ? "" : " on " + record.node, WhatHappened(*this),
                     said.empty() ? "" : ": " + OneLine(Head(said, kMaxDetail)));
}

Blame BlameOf(const api::Failure& record) {
  if (record.reason == kHardwareError || record.reason == kExceededRequest) return Blame::kCertain;
  if (record.log_tail.empty() || (record.reason != "Error" && record.reason != NameOf(Cause::kWorkerFailed))) {
    return Blame::kOwn;
  }
  // Python exits 1 for an exception, and NCCL's watchdog aborts.
  const auto summary = SummaryIn(record.log_tail);
  if (summary && summary->exit_code != 1 && summary->exit_code != 134) return Blame::kOwn;
  if (ShowsLossOfPeer(record.log_tail)) return Blame::kSymptom;
  return summary && !ShowsException(record.log_tail) ? Blame::kUnexplained : Blame::kOwn;
}

bool WorkerFailure::ExitedWith(std::span<const int> codes) const {
  return std::ranges::any_of(codes, [&](int code) { return code == record.exit_code || code == container_code; });
}

std::optional<Time> LastPhaseDue(const api::Worker& worker, const World& world) {
  if (!worker.exit || worker.terminal || worker.sidecar_alive || worker.disruption || worker.deletion_deadline) {
    return std::nullopt;
  }
  return worker.exit->time.value_or(worker.created) + world.timings.stuck_after;
}

bool IsExitInDoubt(const api::Worker& worker, const World& world) {
  const auto due = LastPhaseDue(worker, world);
  return worker.events_unread || (due && (*due > world.now || LossTime(worker, world)));
}

bool HasSucceeded(const api::Worker& worker, const World& world) {
  return worker.exit && worker.exit->unprompted && worker.exit->code == 0 && !WasStoppedByKubelet(worker) &&
         !worker.rebooted && !IsExitInDoubt(worker, world);
}

std::optional<WorkerFailure> Diagnose(const api::Worker& worker, bool gone, const World& world) {
  if (worker.events_unread || HasSucceeded(worker, world)) return std::nullopt;
  const auto failure = [&](Cause cause, const std::optional<api::Notice>& notice = std::nullopt) {
    return FailureOf(cause, worker, notice, world.now);
  };
  if (worker.disruption) return BlamingOveruse(failure(CauseOfDisruption(*worker.disruption), worker.disruption));
  if (worker.rebooted) return failure(Cause::kNodeLost, api::Notice{"NodeRebooted", "the node has rebooted"});
  if (worker.pod_failure) return BlamingOveruse(failure(CauseOfPodFailure(worker), worker.pod_failure));
  if (IsLost(worker, world)) return failure(Cause::kNodeLost);
  const placement::NodeInfo* info = world.cache.Find(worker.node);
  if (info != nullptr && info->shutting_down && !IsExitInDoubt(worker, world)) {
    const std::string sign = devices::ShutdownSignOf(*info->node);
    return failure(Cause::kNodeShutdown, api::Notice{"NodeShutdown", "the node announced it with " + sign});
  }
  const bool finishing = worker.exit && worker.exit->code == 0;
  if (info != nullptr && info->gpu_fault && !finishing && world.cache.DevicesIn(worker.requests) > 0) {
    const std::string sign = devices::FaultSignOf(*info->node, world.cache.catalogue().fault_signs());
    return failure(Cause::kGpuFault, api::Notice{"GpuFault", "the node has " + sign});
  }
  if (auto fault = NodeFaultOf(worker, world.now)) return fault;
  if (gone || worker.deletion_deadline) return failure(Cause::kPodDeleted);
  // It exited 0 under a disruption that has since been called off. It has still not finished.
  if (worker.exit && worker.exit->code == 0 && !worker.exit->unprompted) return failure(Cause::kEvicted);
  return CrashOf(worker, world.now);
}

std::optional<WorkerFailure> CrashOf(const api::Worker& worker, Time now) {
  if (!worker.exit || worker.exit->code == 0) return std::nullopt;
  return FailureOf(Cause::kWorkerFailed, worker, std::nullopt, now);
}

WorkerFailure FailureOf(Cause cause, const api::Worker& worker, const std::optional<api::Notice>& notice, Time now) {
  WorkerFailure failure = FailureOf(cause, worker.rank, worker.node, now);
  api::Failure& record = failure.record;
  record.job = worker.role;
  failure.step = worker.step;
  failure.pod = api::KeyOf(worker.ns, worker.name);
  failure.disrupted = worker.disruption && cause != Cause::kWorkerFailed;
  if (worker.exit) {
    failure.container = worker.exit->container;
    record.exit_code = failure.container_code = worker.exit->code;
    if (const auto summary = worker.exit->code == 1 ? SummaryIn(worker.exit->message) : std::nullopt) {
      record.exit_code = summary->exit_code;
    }
    record.log_tail = worker.exit->message;
    if (worker.exit->time) record.time = WholeSeconds(*worker.exit->time);
    if (cause == Cause::kWorkerFailed && !worker.exit->reason.empty()) record.reason = worker.exit->reason;
    failure.seen_at_version = worker.exit->seen_at_version;
  }
  if (notice) {
    record.reason = notice->reason;
    if (record.log_tail.empty()) record.log_tail = notice->message;
    failure.detail = notice->message;
  }
  failure.blame = BlameOf(record);
  return failure;
}

WorkerFailure FailureOf(Cause cause, int rank, std::string node, Time now) {
  return {.cause = cause,
          .record = {
              .rank = rank, .node = std::move(node), .reason = std::string(NameOf(cause)), .time = WholeSeconds(now)}};
}

void SortCauseFirst(std::vector<WorkerFailure>& failures) {
  std::ranges::sort(failures, {}, [](const WorkerFailure& failure) {
    const std::string_view version = failure.seen_at_version;
    return std::tuple(failure.blame, failure.record.time, version.empty(), version.size(), version,
                      failure.record.rank);
  });
}

}  // namespace shunter::lifecycle
