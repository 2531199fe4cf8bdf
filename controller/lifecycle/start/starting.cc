// A job whose plan is recorded and whose workers have not all started.
#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "lifecycle/failure/recovery.h"
#include "lifecycle/reasons.h"
#include "lifecycle/start/gates.h"
#include "lifecycle/start/held_nodes.h"
#include "lifecycle/start/seats.h"
#include "placement/place.h"
#include "render/frameworks/mpi.h"

namespace shunter::lifecycle {
namespace {

using api::Cause;

constexpr Seconds kSlowStart{120};
constexpr Seconds kQuotaLag{60};

// The ranks that have not started, by how far they have come.
struct Progress {
  std::vector<int> missing;  // No pod, and none asked for.
  std::vector<WorkerPtr> unbound;
  WorkerPtr unschedulable;  // One example of each.
  WorkerPtr gated;
  WorkerPtr blocked;
  WorkerPtr on_node;
  int started = 0;
  int due = 0;  // All but the follow-ups whose turn has not come.
};

Progress MeasureProgress(const Pass& pass, const Gates& gates) {
  Progress progress;
  for (int rank = 0; rank < pass.pods.size(); ++rank) {
    if (!gates.IsDue(rank)) continue;
    ++progress.due;
    const WorkerPtr& worker = pass.pods.At(rank);
    if (pass.internal.gang().succeeded.contains(rank) || (worker && worker->started)) {
      ++progress.started;
    } else if (!worker) {
      if (!pass.children.creating.contains({rank})) progress.missing.push_back(rank);
    } else if (!worker->deletion_deadline) {
      // Withdrawing the gang for a follow-up would throw away what has been trained.
      if (worker->node.empty() && !gates.IsFollowUp(rank)) progress.unbound.push_back(worker);
      if (worker->unschedulable && !progress.unschedulable) progress.unschedulable = worker;
      if (worker->gated && !progress.gated) progress.gated = worker;
      if (!worker->node.empty() && !worker->HasLiveAgent() && !progress.on_node) progress.on_node = worker;
      if (worker->blocked && !progress.blocked) progress.blocked = worker;
    }
  }
  return progress;
}

bool IsPinned(const Pass& pass) {
  return pass.blueprint() != nullptr && pass.blueprint()->pinnable && !pass.internal.avoid.pinning &&
         !pass.internal.gang().loose && !HasUnboundClaim(pass.job, *pass.blueprint(), pass.world.related);
}

void EnterRunning(Pass& pass) {
  api::InternalStatus& internal = pass.internal;
  // Nodes that came for a request with no model have told theirs by now.
  const placement::Allocation* allocation = pass.world.cache.FindAllocation(pass.job.meta.Key());
  if (pass.world.cache.FindFlavor(pass.PlacedFlavor()) == nullptr && allocation != nullptr &&
      allocation->devices.size() == 1) {
    const placement::Flavor& flavor = allocation->devices.begin()->first;
    pass.status.placement->pool = flavor.pool;
    pass.status.placement->accelerator = flavor.accelerator;
  }
  for (const WorkerPtr& worker : pass.pods.current) {
    // The scheduler chose for unpinned pods, and a restart should come back to where they really ran.
    if (worker && worker->rank < pass.pods.seats && !worker->node.empty())
      pass.gang().nodes[static_cast<size_t>(worker->rank)] = worker->node;
  }
  if (internal.backoff.restarting_since) pass.out.counts.recovery = pass.now - *internal.backoff.restarting_since;
  pass.attempt().running_since = pass.now;
  pass.Enter(api::Running{pass.gang(), pass.attempt()});
  internal.ran_on = internal.gang().choice_key;
  internal.backoff.restarting_since.reset();
  internal.backoff.setbacks = 0;
  internal.backoff.start_timeouts = 0;
  internal.avoid.cool_downs.clear();
  internal.avoid.quota.clear();
  StepRunning(pass);
}

void WithdrawRefused(Pass& pass, const CreateRefusal& refusal, bool following_up) {
  constexpr int kMaxDoublings = 8;

  api::InternalStatus& internal = pass.internal;
  // A quota counts the old pods for a moment after they are gone. That must not cost a restarting job its devices.
  if (following_up || (pass.status.phase == api::Phase::kRestarting && pass.now < pass.attempt().started + kQuotaLag)) {
    pass.out.actions.retry_refused = true;
    return pass.Explain(reason::kStartingWorkers, refusal.message + "; trying again");
  }
  internal.backoff.not_before = pass.now + Doubled(Seconds(1), internal.backoff.setbacks++, kMaxDoublings);
  internal.avoid.quota = refusal.quota;
  Withdraw(pass, refusal.cause(), refusal.message);
}

void WithdrawLate(Pass& pass, const Progress& progress, const ScheduleDeadline& deadline) {
  constexpr int kMaxDoublings = 3;
  api::InternalStatus& internal = pass.internal;
  const placement::Flavor flavor = pass.PlacedFlavor();
  std::erase_if(internal.avoid.cool_downs, [&](const auto& old) { return placement::FlavorOf(old) == flavor; });
  internal.avoid.cool_downs.push_back(
      {flavor.pool, flavor.accelerator,
       pass.now + Doubled(pass.world.timings.cool_down, internal.backoff.setbacks++, kMaxDoublings), deadline.stock_out,
       placement::CountNodesToCome(internal.gang().nodes) > 0});

  if (!deadline.autoscaled) internal.avoid.pinning = true;
  std::string said = deadline.autoscaler_said;
  if (said.empty() && progress.unschedulable) said = OneLine(progress.unschedulable->unschedulable->message);
  Withdraw(pass, Cause::kScheduleTimeout,
           fmt::format("{} of {} {} not scheduled{} {}{}", progress.unbound.size(), Plural(pass.pods.size(), "worker"),
                       progress.unbound.size() == 1 ? "was" : "were",
                       flavor.accelerator.empty() ? "" : " on " + flavor.ToString(), deadline.words,
                       said.empty() ? "" : ": " + said));
}

// A claim tells that its volume serves only one node once it is bound, which the first pod may bring about.
bool WithdrawFromSeveralNodes(Pass& pass) {
  if (pass.blueprint() == nullptr || pass.blueprint()->shared_claims.empty()) return false;
  std::set<std::string_view> nodes;
  for (const WorkerPtr& worker : pass.pods.current) {
    if (worker && worker->rank < pass.pods.seats && !worker->node.empty()) nodes.insert(worker->node);
  }
  const std::string claim = nodes.size() > 1 ? DemandOf(pass).single_node_claim : "";
  if (claim.empty()) return false;
  Withdraw(pass, Cause::kCapacityLost,
           fmt::format("the claim {} is ReadWriteOnce, so workers on several nodes cannot mount it", claim));
  return true;
}

// Checks the seats of the ranks that have no pod, and of those whose pin the scheduler refused. True if they all stand.
bool ConfirmSeats(Pass& pass, int choice, const Progress& progress) {
  std::vector<int> movable = progress.missing;
  const bool pinned = IsPinned(pass);
  for (const WorkerPtr& worker : progress.unbound) {
    if (pinned && worker->unschedulable) movable.push_back(worker->rank);
  }
  std::erase_if(movable, [&](int rank) { return rank >= pass.pods.seats; });
  if (movable.empty()) return true;
  std::ranges::sort(movable);
  const auto plan = ReseatRanks(pass, choice, movable);
  api::NodePlan& nodes = pass.gang().nodes;
  if (plan && plan->nodes == nodes) return true;
  if (!plan && pass.internal.gang().borrowed == 0 && AwaitNodes(pass)) return false;

  // A pin cannot be edited, so a pod that must move is replaced.
  std::vector<WorkerFailure> failures;
  for (const int rank : movable) {
    const auto index = static_cast<size_t>(rank);
    if (plan && (plan->nodes[index] == nodes[index] || !pass.pods.At(rank))) continue;
    failures.push_back(FailureOf(Cause::kCapacityLost, rank, nodes[index].value_or(""), pass.now));
  }
  if (failures.empty()) {
    nodes = plan->nodes;
  } else {
    // Twice running is no race: the pods are larger than planned, as with an injected sidecar, or the plan is blind to
    // a rule.
    const auto& history = pass.status.history;
    if (!history.empty() && history.back().cause == Cause::kCapacityLost) pass.internal.avoid.pinning = true;
    Recover(pass, std::move(failures));
  }
  return false;
}

// Pods that await nodes take any that comes free, so they are not created while a preemptor is about to take its own.
bool YieldsToPreemptor(Pass& pass) {
  constexpr Seconds kHeadStart{5};
  const placement::FlavorInfo* flavor_info = pass.world.cache.FindFlavor(pass.PlacedFlavor());
  if (flavor_info == nullptr || placement::CountNodesToCome(pass.internal.gang().nodes) == 0) return false;
  for (const auto& [node, member] : flavor_info->members()) {
    for (const placement::Allocation* holder : member.info->holders) {
      const api::TrainJob* other = holder->terms.IsSpot() ? nullptr : pass.world.jobs.FindStored(holder->key);
      if (other == nullptr || other->meta.uid == pass.job.meta.uid) continue;
      const api::InternalStatus& theirs = other->status.internal;
      if (holder->terms.IsPreempting() || !theirs.victims().empty()) return !pass.Reached(pass.now + Seconds(1));
      const bool starting = theirs.Is<api::Starting>();
      if (starting && holder->footprint.awaited == 0 && !pass.Reached(theirs.attempt()->started + kHeadStart))
        return true;
    }
  }
  return false;
}

// True once all exists that the pods refer to: the agents' key, and MPI's key and this choice's hostfile.
bool CreateMountedObjects(Pass& pass, int choice) {
  const render::Workload& workload = pass.blueprint()->workload;
  const auto need = [&](MountedObject mounted) {
    if (!pass.children.mounted_ready.contains(mounted)) pass.out.actions.create_mounted.push_back(std::move(mounted));
  };
  if (std::ranges::any_of(workload.roles, &render::Role::has_agent)) need(AgentKeyOf(pass.job));
  if (workload.framework == render::Framework::kMpi) {
    need({MountedObject::Kind::kSshKey, render::SshSecretName(workload)});
    need({MountedObject::Kind::kHostfile, render::HostfileName(workload), static_cast<size_t>(choice)});
  }
  return pass.out.actions.create_mounted.empty();
}

void CreateMissing(Pass& pass, int choice, const std::vector<int>& missing, const Gates& gates) {
  if (missing.empty() || !CreateMountedObjects(pass, choice)) return;
  const Children& children = pass.children;
  if (children.service != ServiceState::kPresent || !children.runtime_stored) return;
  if (CountLingering(pass.pods.stale, pass.world) > 0 || YieldsToPreemptor(pass)) return;
  const api::InternalStatus& internal = pass.internal;
  const placement::Demand demand = DemandOf(pass);
  std::optional<SeatPlan> seats;
  if (missing.front() < pass.pods.seats) {
    seats.emplace(pass.world.cache, demand.options[static_cast<size_t>(choice)], pass.PlacedFlavor(),
                  internal.gang().nodes, internal.admission.tier, IsPinned(pass));
  }
  pass.out.actions.create_choice = choice;
  const render::Layout layout = *LayoutOf(pass);
  std::map<const render::Role*, OffLimits> off_limits;
  for (const int rank : missing) {
    if (!gates.IsOpen(rank)) continue;
    render::Seat& seat = pass.out.actions.create.emplace_back(
        rank < pass.pods.seats ? seats->SeatOf(rank) : render::Seat{.pod = {rank}, .tier = internal.admission.tier});
    seat.generation = internal.gang().GenerationOf(rank);
    seat.gang_generation = internal.gang().WholeAttempt();
    seat.imex = internal.gang().imex && rank < pass.pods.seats;
    if (!seat.pinned_node.empty()) continue;
    const render::Role& role = layout.At(rank).role;
    seat.avoidance = off_limits.try_emplace(&role, pass, role).first->second.Term(pass.NodeOf(rank));
  }
  Actions& actions = pass.out.actions;
  const render::Workload& workload = pass.blueprint()->workload;
  std::ranges::set_difference(ClaimSourcesOf(workload, workload.choices[static_cast<size_t>(choice)], actions.create),
                              children.mounted_ready, std::back_inserter(actions.create_mounted));
  if (!actions.create_mounted.empty()) actions.create.clear();
}

// A pod that never started is simply created again.
void RemoveOutdatedPods(Pass& pass) {
  const render::Layout layout = *LayoutOf(pass);
  std::map<const render::Role*, bool> outdated;
  for (const WorkerPtr& worker : pass.pods.current) {
    if (!worker || !worker->avoids_nodes || !worker->unschedulable || worker->deletion_deadline) continue;
    const render::Role& role = layout.At(worker->rank).role;
    if (!outdated.contains(&role)) outdated[&role] = AvoidsInVain(pass, *worker, role);
    if (outdated[&role]) RemoveWorkers({&worker, 1}, pass.world, pass.out);
  }
}

void ExplainBlocked(Pass& pass, const api::Worker& worker) {
  const auto& [why, message] = *worker.blocked;
  const std::string said = fmt::format("{}: {}", OneLine(why), OneLine(message));
  if (!why.contains("Image")) {
    return pass.Explain(reason::kContainerBlocked, fmt::format("rank {} cannot start: {}", worker.rank, said),
                        Notify::kWarning);
  }
  pass.Explain(reason::kImagePullFailed,
               fmt::format("rank {} cannot pull its image; {}. {}", worker.rank, AdviseOnImage(pass, worker), said),
               Notify::kWarning);
}

void ExplainProgress(Pass& pass, const Progress& progress, const std::optional<ScheduleDeadline>& deadline,
                     const Gates& gates) {
  if (AwaitService(pass)) return;
  if (pass.children.service == ServiceState::kPredecessors) {
    pass.Explain(reason::kWaitingForCleanup, "waiting for the Service of a deleted job of this name to be collected");
  } else if (progress.blocked) {
    ExplainBlocked(pass, *progress.blocked);
  } else if (progress.gated) {
    pass.Explain(reason::kSchedulingGated,
                 fmt::format("rank {} has a scheduling gate, and the gang is withdrawn unless that is lifted within "
                             "spec.placement.startTimeoutSeconds; see `kubectl describe pod {}`",
                             progress.gated->rank, progress.gated->name),
                 Notify::kNormal);
  } else if (progress.unschedulable && deadline && deadline->autoscaled) {
    const std::string& said = deadline->autoscaler_said;
    const std::string flavor = pass.PlacedFlavor().ToString();
    pass.Explain(
        reason::kWaitingForNodes,
        fmt::format("{}waiting for new nodes for {} of {} until {}, and then the gang moves on{}",
                    flavor.empty() ? "" : flavor + ": ", progress.unbound.size(), Plural(pass.pods.size(), "worker"),
                    FormatTime(deadline->until), said.empty() ? "" : "; the autoscaler says: " + said),
        Notify::kNormal);
  } else if (progress.unschedulable) {
    pass.Explain(reason::kUnschedulable,
                 fmt::format("rank {} is not scheduled{}: {}", progress.unschedulable->rank,
                             deadline ? ", and the gang moves on if that lasts" : "",
                             OneLine(progress.unschedulable->unschedulable->message)),
                 Notify::kWarning);
  } else if (progress.on_node && pass.Reached(progress.on_node->created + kSlowStart)) {
    // The kubelet tells of a volume that will not mount only in the pod's events.
    pass.Explain(
        reason::kSlowStart,
        fmt::format(
            "rank {} has not started on {} in {}: it is pulling a large image or running an init container, or a "
            "volume will not mount; see `kubectl describe pod {}`",
            progress.on_node->rank, progress.on_node->node, FormatDuration(kSlowStart), progress.on_node->name),
        Notify::kNormal);
  } else {
    std::string message = fmt::format("{} of {} {} started", progress.started, Plural(progress.due, "worker"),
                                      progress.due == 1 ? "has" : "have");
    const auto held = std::ranges::find_if(progress.missing, [&](int rank) { return !gates.IsOpen(rank); });
    if (held != progress.missing.end()) message += "; " + gates.DescribeWait(*held);
    pass.Explain(reason::kStartingWorkers, std::move(message));
  }
}

}  // namespace

void StepStarting(Pass& pass) {
  if (!pass.internal.victims().empty()) return AwaitVictims(pass);
  const Gates gates(pass, pass.internal.gang().succeeded);
  const Progress progress = MeasureProgress(pass, gates);
  if (progress.started == progress.due) return EnterRunning(pass);
  if (pass.children.refusal) {
    const bool following_up = std::ranges::any_of(progress.missing, [&](int rank) { return gates.IsFollowUp(rank); });
    return WithdrawRefused(pass, *pass.children.refusal, following_up);
  }
  if (const auto refusal = RefusalOfClaims(pass, progress.unbound)) {
    // The old workers' claims count for a moment after their pods are gone, and Kubernetes tries again by itself.
    if (pass.status.phase != api::Phase::kRestarting || pass.Reached(pass.attempt().started + kQuotaLag))
      return WithdrawRefused(pass, *refusal, /*following_up=*/false);
  }
  std::optional<ScheduleDeadline> deadline;
  auto& starting = pass.As<api::Starting>();
  if (std::exchange(starting.gated, progress.gated != nullptr) && !progress.gated) starting.ungated_at = pass.now;
  if (!progress.unbound.empty() && !progress.gated) deadline = ScheduleDeadlineOf(pass, progress.unbound);
  if (deadline && pass.Reached(deadline->until)) {
    if (!AwaitNodes(pass)) WithdrawLate(pass, progress, *deadline);
    return;
  }
  const bool gated = std::ranges::any_of(progress.missing, [&](int rank) { return !gates.IsOpen(rank); });
  if (WithdrawUnstarted(pass, gates, gated) || WithdrawFromSeveralNodes(pass)) return;

  if (const auto choice = pass.PlacedChoice()) {
    if (!ConfirmSeats(pass, *choice, progress)) return;
    CreateMissing(pass, *choice, progress.missing, gates);
    RemoveOutdatedPods(pass);
  } else if (!progress.missing.empty()) {
    return Withdraw(pass, Cause::kSpecChanged, "the choice that was being started is no longer the job's");
  }
  ExplainProgress(pass, progress, deadline, gates);
}

}  // namespace shunter::lifecycle
