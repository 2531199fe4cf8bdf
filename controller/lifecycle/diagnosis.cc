#include "lifecycle/diagnosis.h"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "base/text.h"

namespace shunter::lifecycle {
namespace {

using api::Cause;

constexpr size_t kMaxDetail = 300;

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
  if (reason == "DeadlineExceeded") return Cause::kWorkerFailed;
  if (reason != "Evicted" || !worker.started) return Cause::kKubeletRejected;
  // A pod that outgrew its own storage limit would do so again on any node.
  return message.contains("exceed") && message.contains("limit") ? Cause::kWorkerFailed : Cause::kEvicted;
}

bool WasStoppedByKubelet(const api::Worker& worker) {
  if (worker.disruption && worker.disruption->reason == "TerminationByKubelet") return true;
  return worker.pod_failure && CauseOfPodFailure(worker) != Cause::kKubeletRejected;
}

// torchrun ends its output with a ruled summary, whose last lines say nothing.
std::string_view MostTellingLine(std::string_view log) {
  std::string_view last;
  std::string_view last_error;
  for (std::string_view line : Split(log, '\n')) {
    constexpr std::string_view kTorchLead = "traceback : ";
    line = Trim(line);
    if (line.starts_with(kTorchLead)) line.remove_prefix(kTorchLead.size());
    if (line.find_first_not_of("=-*_ ") == std::string_view::npos) continue;
    last = line;
    if (line.contains("Error: ") && !line.contains("ChildFailedError")) last_error = line;
  }
  return last_error.empty() ? last : last_error;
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
      return "must leave its node for a GPU fault";
    case Cause::kCapacityLost:
      return "no longer fits there";
    default:
      return (failure.exit_code ? fmt::format("exited with code {}", *failure.exit_code) : "failed") + reason;
  }
}

}  // namespace

std::string NameOfRank(int rank, std::string_view job) {
  if (job.empty()) return fmt::format("rank {}", rank);
  return rank < 0 ? OneLine(job) : fmt::format("rank {} ({})", rank, OneLine(job));
}

std::string Trouble::Describe() const {
  const std::string_view said =
      detail.empty() && cause == Cause::kWorkerFailed ? MostTellingLine(failure.log_tail) : detail;
  return fmt::format("{}{} {}{}", NameOfRank(failure.rank, failure.job),
                     failure.node.empty() ? "" : " on " + failure.node, WhatHappened(*this),
                     said.empty() ? "" : ": " + OneLine(Head(said, kMaxDetail)));
}

std::optional<Time> LossTime(std::string_view node, const World& world) {
  const placement::NodeBook* book = world.books.Find(node);
  if (book == nullptr) return std::nullopt;
  if (book->presence == placement::Presence::kDeleted) return world.now;
  if (!book->node->unreachable_since) return std::nullopt;
  return *book->node->unreachable_since + world.timings.unreachable_wait;
}

bool IsLost(std::string_view node, const World& world) {
  const auto lost = LossTime(node, world);
  return lost && *lost <= world.now;
}

std::optional<Time> LastPhaseDue(const api::Worker& worker, const World& world) {
  if (!worker.exit || worker.terminal || worker.sidecar_alive || worker.disruption || worker.deletion_deadline) {
    return std::nullopt;
  }
  return worker.exit->time.value_or(worker.created) + world.timings.stuck_after;
}

bool IsExitInDoubt(const api::Worker& worker, const World& world) {
  const auto due = LastPhaseDue(worker, world);
  return due && (*due > world.now || LossTime(worker.node, world));
}

bool HasSucceeded(const api::Worker& worker, const World& world) {
  return worker.exit && worker.exit->unprompted && worker.exit->code == 0 && !WasStoppedByKubelet(worker) &&
         !IsExitInDoubt(worker, world);
}

std::optional<Trouble> Diagnose(const api::Worker& worker, bool gone, const World& world) {
  if (HasSucceeded(worker, world)) return std::nullopt;
  const auto trouble = [&](Cause cause, const std::optional<api::Notice>& notice = std::nullopt) {
    return TroubleOf(cause, worker, notice, world.now);
  };
  if (worker.disruption) return trouble(CauseOfDisruption(*worker.disruption), worker.disruption);
  if (worker.pod_failure) return trouble(CauseOfPodFailure(worker), worker.pod_failure);
  if (IsLost(worker.node, world)) return trouble(Cause::kNodeLost);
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
  trouble.pod = api::KeyOf(worker.ns, worker.name);
  trouble.disrupted = worker.disruption && cause != Cause::kWorkerFailed;
  if (worker.exit) {
    trouble.container = worker.exit->container;
    failure.exit_code = worker.exit->code;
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
  return trouble;
}

Trouble TroubleOf(Cause cause, int rank, std::string node, Time now) {
  return {.cause = cause,
          .failure = {
              .rank = rank, .node = std::move(node), .reason = std::string(NameOf(cause)), .time = WholeSeconds(now)}};
}

void SortEarliestFirst(std::vector<Trouble>& troubles) {
  std::ranges::sort(troubles, {}, [](const Trouble& trouble) {
    const std::string_view version = trouble.seen_at_version;
    return std::tuple(trouble.failure.time, version.empty(), version.size(), version, trouble.failure.rank);
  });
}

}  // namespace shunter::lifecycle
