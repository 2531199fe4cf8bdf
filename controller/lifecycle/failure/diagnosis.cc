#include "lifecycle/failure/diagnosis.h"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "base/text.h"
#include "lifecycle/failure/evidence.h"
#include "lifecycle/failure/node_loss.h"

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
Trouble BlamingOveruse(Trouble trouble) {
  if (trouble.cause != Cause::kEvicted || !trouble.detail.contains(" was using ")) return trouble;
  trouble.failure.reason = kExceededRequest;
  trouble.blame = Blame::kCertain;
  trouble.free_times = 1;
  return trouble;
}

// A failure that looks like the trainer's, and that its node has probably caused.
std::optional<Trouble> NodeFaultOf(const api::Worker& worker, Time now) {
  const auto suspect = [&](Cause cause, std::string_view reason, std::string_view said) {
    Trouble trouble = TroubleOf(cause, worker, api::Notice{std::string(reason), std::string(said)}, now);
    trouble.free_times = kFreeNodeFaults;
    return trouble;
  };
  // CRI-O leaves such a container waiting.
  if (!worker.started && worker.blocked && worker.blocked->reason == "CreateContainerError" &&
      StartFaultIn(worker.blocked->message) == StartFault::kNode) {
    return TroubleOf(Cause::kKubeletRejected, worker, worker.blocked, now);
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
    Trouble trouble = suspect(Cause::kKubeletRejected, exit.reason, Tail(exit.message, kMaxDetail));
    if (fault == StartFault::kNode) trouble.free_times.reset();
    return trouble;
  }
  if ((exit.code == 255 && exit.reason.ends_with("Unknown")) || exit.reason == api::kContainerLost) {
    return suspect(Cause::kNodeLost, exit.reason, "the container runtime lost the container, as in a reboot");
  }
  return std::nullopt;
}

std::string WhatHappened(const Trouble& trouble) {
  const api::Failure& failure = trouble.failure;
  const std::string reason = failure.reason == "Error" || failure.reason == NameOf(trouble.cause)
                                 ? ""
                                 : fmt::format(" ({})", OneLine(failure.reason));
  switch (trouble.cause) {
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
      return failure.reason == kHardwareError ? "met a hardware error" : "must leave its node for a GPU fault";
    case Cause::kCapacityLost:
      return "no longer fits there";
    default:
      return (failure.exit_code.value_or(0) != 0 ? fmt::format("exited with code {}", *failure.exit_code) : "failed") +
             reason;
  }
}

}  // namespace

std::string NameOfRank(api::PodId pod, std::string_view job) {
  if (job.empty()) return fmt::format("rank {}", pod.rank);
  return pod.step ? OneLine(job) : fmt::format("rank {} ({})", pod.rank, OneLine(job));
}

std::string Trouble::Describe() const {
  const std::string_view said =
      detail.empty() && cause == Cause::kWorkerFailed ? MostTellingLine(failure.log_tail) : detail;
  return fmt::format("{}{} {}{}", NameOfRank({failure.rank, step}, failure.job),
                     failure.node.empty() ? "" : " on " + failure.node, WhatHappened(*this),
                     said.empty() ? "" : ": " + OneLine(Head(said, kMaxDetail)));
}

Blame BlameOf(const api::Failure& failure) {
  if (failure.reason == kHardwareError || failure.reason == kExceededRequest) return Blame::kCertain;
  if (failure.log_tail.empty() || (failure.reason != "Error" && failure.reason != NameOf(Cause::kWorkerFailed))) {
    return Blame::kOwn;
  }
  // Python exits 1 for an exception, and NCCL's watchdog aborts.
  const auto summary = SummaryIn(failure.log_tail);
  if (summary && summary->exit_code != 1 && summary->exit_code != 134) return Blame::kOwn;
  if (ShowsLossOfPeer(failure.log_tail)) return Blame::kSymptom;
  return summary && !ShowsException(failure.log_tail) ? Blame::kUnexplained : Blame::kOwn;
}

bool Trouble::ExitedWith(std::span<const int> codes) const {
  return std::ranges::any_of(codes, [&](int code) { return code == failure.exit_code || code == container_code; });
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

std::optional<Trouble> Diagnose(const api::Worker& worker, bool gone, const World& world) {
  if (worker.events_unread || HasSucceeded(worker, world)) return std::nullopt;
  const auto trouble = [&](Cause cause, const std::optional<api::Notice>& notice = std::nullopt) {
    return TroubleOf(cause, worker, notice, world.now);
  };
  if (worker.disruption) return BlamingOveruse(trouble(CauseOfDisruption(*worker.disruption), worker.disruption));
  if (worker.rebooted) return trouble(Cause::kNodeLost, api::Notice{"NodeRebooted", "the node has rebooted"});
  if (worker.pod_failure) return BlamingOveruse(trouble(CauseOfPodFailure(worker), worker.pod_failure));
  if (IsLost(worker, world)) return trouble(Cause::kNodeLost);
  const placement::NodeBook* book = world.books.Find(worker.node);
  if (book != nullptr && book->shutting_down && !IsExitInDoubt(worker, world)) {
    const std::string sign = devices::ShutdownSignOf(*book->node);
    return trouble(Cause::kNodeShutdown, api::Notice{"NodeShutdown", "the node announced it with " + sign});
  }
  const bool finishing = worker.exit && worker.exit->code == 0;
  if (book != nullptr && book->gpu_fault && !finishing && world.books.DevicesIn(worker.requests) > 0) {
    const std::string sign = devices::FaultSignOf(*book->node, world.books.catalogue().fault_signs());
    return trouble(Cause::kGpuFault, api::Notice{"GpuFault", "the node has " + sign});
  }
  if (auto fault = NodeFaultOf(worker, world.now)) return fault;
  if (gone || worker.deletion_deadline) return trouble(Cause::kPodDeleted);
  // It exited 0 under a disruption that has since been called off. It has still not finished.
  if (worker.exit && worker.exit->code == 0 && !worker.exit->unprompted) return trouble(Cause::kEvicted);
  return CrashOf(worker, world.now);
}

std::optional<Trouble> CrashOf(const api::Worker& worker, Time now) {
  if (!worker.exit || worker.exit->code == 0) return std::nullopt;
  return TroubleOf(Cause::kWorkerFailed, worker, std::nullopt, now);
}

Trouble TroubleOf(Cause cause, const api::Worker& worker, const std::optional<api::Notice>& notice, Time now) {
  Trouble trouble = TroubleOf(cause, worker.rank, worker.node, now);
  api::Failure& failure = trouble.failure;
  failure.job = worker.role;
  trouble.step = worker.step;
  trouble.pod = api::KeyOf(worker.ns, worker.name);
  trouble.disrupted = worker.disruption && cause != Cause::kWorkerFailed;
  if (worker.exit) {
    trouble.container = worker.exit->container;
    failure.exit_code = trouble.container_code = worker.exit->code;
    if (const auto summary = worker.exit->code == 1 ? SummaryIn(worker.exit->message) : std::nullopt) {
      failure.exit_code = summary->exit_code;
    }
    failure.log_tail = worker.exit->message;
    if (worker.exit->time) failure.time = WholeSeconds(*worker.exit->time);
    if (cause == Cause::kWorkerFailed && !worker.exit->reason.empty()) failure.reason = worker.exit->reason;
    trouble.seen_at_version = worker.exit->seen_at_version;
  }
  if (notice) {
    failure.reason = notice->reason;
    if (failure.log_tail.empty()) failure.log_tail = notice->message;
    trouble.detail = notice->message;
  }
  trouble.blame = BlameOf(failure);
  return trouble;
}

Trouble TroubleOf(Cause cause, int rank, std::string node, Time now) {
  return {.cause = cause,
          .failure = {
              .rank = rank, .node = std::move(node), .reason = std::string(NameOf(cause)), .time = WholeSeconds(now)}};
}

void SortCauseFirst(std::vector<Trouble>& troubles) {
  std::ranges::sort(troubles, {}, [](const Trouble& trouble) {
    const std::string_view version = trouble.seen_at_version;
    return std::tuple(trouble.blame, trouble.failure.time, version.empty(), version.size(), version,
                      trouble.failure.rank);
  });
}

}  // namespace shunter::lifecycle
