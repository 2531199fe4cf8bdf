#include "lifecycle/agents.h"

#include <fmt/core.h>

#include <algorithm>

#include "api/progress.h"
#include "base/text.h"
#include "lifecycle/start/gates.h"
#include "render/agent.h"

namespace shunter::lifecycle {
namespace {

using api::Contact;

using channel::Verb;

// An agent that has gone silent on its exit call has most likely ended, which the kubelet and the watch have yet to
// show.
constexpr Seconds kTimeToShowAnEnd{300};
// However near an agent says that a stall is.
constexpr Seconds kLeastTimeBetweenQuestions{1};

// A link that drops is usually back well within one time-out.
Duration TimeUntilGivenUp(const Pass& pass) { return 3 * pass.world.timings.agent_timeout; }

// What an agent tells of an earlier attempt is old news.
int FirstRelevantAttempt(const api::TrainJobStatus& status) {
  const int gang = status.internal.gang().WholeAttempt();
  const bool stopping = status.internal.Is<api::Stopping>() && !status.history.empty();
  return stopping ? std::min(gang, status.history.back().attempt) : gang;
}

bool IsEnding(const api::TrainJobStatus& status) { return status.IsFinished() || status.internal.IsFailing(); }

const api::Exit* OwnExit(const api::Worker& worker, const api::TrainJobStatus& status) {
  const api::AgentSight* agent = worker.agent.get();
  return agent != nullptr && agent->exit && agent->attempt >= FirstRelevantAttempt(status) ? &*agent->exit : nullptr;
}

bool AwaitsStart(const api::Worker& worker, const api::TrainJobStatus& status) {
  const int attempt = std::max(worker.generation, worker.agent ? worker.agent->attempt : 0);
  return worker.HasLiveAgent() && status.internal.Is<api::Starting>() &&
         attempt < status.internal.gang().WholeAttempt();
}

// Its container has ended with the code of an earlier attempt's trainer.
bool MissedStart(const api::Worker& worker, const api::TrainJobStatus& status) {
  return !worker.HasLiveAgent() && status.internal.Is<api::Starting>() && worker.agent && worker.agent->attempt > 0 &&
         std::max(worker.generation, worker.agent->attempt) < status.internal.gang().WholeAttempt();
}

void SeeThroughAgent(WorkerPtr& worker, const api::TrainJobStatus& status) {
  if (!worker || !worker->wrapped) return;
  const api::Exit* exit = OwnExit(*worker, status);
  const bool pod_ends = worker->exit || worker->deletion_deadline || worker->disruption || IsEnding(status);
  if (exit != nullptr && exit->code == 0 && !pod_ends) return;
  if (exit == nullptr && !AwaitsStart(*worker, status) && !MissedStart(*worker, status)) return;
  auto seen = std::make_shared<api::Worker>(*worker);
  seen->ready = false;
  seen->started = exit != nullptr;
  seen->exit = exit != nullptr ? std::optional(*exit) : std::nullopt;
  worker = std::move(seen);
}

bool IsFrozen(Pass& pass, const api::Worker& worker) {
  if (!worker.agent || worker.agent->contact != Contact::kMute || !IsOutOfTouch(pass, worker)) return false;
  // Otherwise it may be a proxy that takes every connection and passes none on.
  return worker.agent->attempt > 0 || std::ranges::any_of(pass.pods.current, [](const WorkerPtr& peer) {
           return peer && peer->agent && peer->agent->contact == Contact::kAnswers;
         });
}

// A Job's pods succeed together, so they stay for a restart until the last of them has.
void DismissIfAllSucceeded(Pass& pass, render::Layout::Ranks ranks) {
  const auto has_succeeded = [&](int rank) {
    const WorkerPtr& worker = pass.pods.At(rank);
    if (pass.internal.gang().succeeded.contains(rank) || !worker) return pass.internal.gang().succeeded.contains(rank);
    const api::Exit* exit = worker->exit ? &*worker->exit : OwnExit(*worker, pass.job.status);
    return exit != nullptr && exit->code == 0;
  };
  if (!std::ranges::all_of(ranks, has_succeeded)) return;
  for (const int rank : ranks) {
    const WorkerPtr& worker = pass.pods.At(rank);
    if (worker && worker->HasLiveAgent() && worker->agent)
      CallAgent(pass, worker, {Verb::kExit, worker->agent->attempt});
  }
}

void DismissSucceeded(Pass& pass) {
  const auto layout = LayoutOf(pass);
  if (!layout) return DismissIfAllSucceeded(pass, render::Layout::Ranks(0, pass.pods.size()));
  const auto& roles = pass.blueprint()->workload.roles;
  for (size_t role = 0; role < roles.size(); ++role) {
    for (int replica = 0; roles[role].part != render::Part::kStep && replica < roles[role].replicas; ++replica) {
      DismissIfAllSucceeded(pass, layout->RanksOf(role, replica));
    }
  }
}

// Its pod then frees its devices, and stays for `kubectl logs`. One whose agent does not end is deleted.
void DismissEnded(Pass& pass, const WorkerPtr& worker) {
  const api::AgentSight* agent = worker->agent.get();
  const bool overdue =
      worker->exit && agent != nullptr && CallAgent(pass, worker, {Verb::kExit, agent->attempt}) &&
      pass.Reached(agent->called + (agent->contact == Contact::kAnswers ? TimeUntilGivenUp(pass) : kTimeToShowAnEnd));
  if (overdue || IsFrozen(pass, *worker)) RemoveWorkers({&worker, 1}, pass.world, pass.out);
}

}  // namespace

JobPods SeenThroughAgents(JobPods pods, const api::TrainJobStatus& status) {
  for (auto* workers : {&pods.current, &pods.stale}) {
    for (WorkerPtr& worker : *workers) SeeThroughAgent(worker, status);
  }
  return pods;
}

bool IsOutOfTouch(Pass& pass, const api::Worker& worker) {
  const api::AgentSight* agent = worker.agent.get();
  if (!worker.HasLiveAgent() || agent == nullptr || agent->contact == Contact::kAnswers) return false;
  if (worker.detached && agent->contact == Contact::kUnreachable) return true;
  return pass.Reached(agent->silent_since + TimeUntilGivenUp(pass));
}

bool HasSucceededUnseen(Pass& pass, const api::Worker& worker) {
  const api::Exit* exit = worker.exit ? nullptr : OwnExit(worker, pass.job.status);
  if (exit == nullptr || exit->code != 0 || !exit->unprompted) return false;
  return Diagnose(worker, /*gone=*/false, pass.world) || IsFrozen(pass, worker);
}

bool CallAgent(Pass& pass, const WorkerPtr& worker, channel::Call call) {
  const bool under_way = worker->agent && worker->agent->call == call;
  if (!under_way) pass.out.actions.calls.push_back({worker, call});
  return pass.Reached((under_way ? worker->agent->called : pass.now) + pass.world.timings.agent_timeout);
}

bool DriveAgent(Pass& pass, const WorkerPtr& worker) {
  if (!worker->HasLiveAgent()) return MissedStart(*worker, pass.job.status);
  if (!AwaitsStart(*worker, pass.job.status)) return IsFrozen(pass, *worker);
  return Gates(pass, pass.internal.gang().succeeded).IsOpen(worker->rank) &&
         CallAgent(pass, worker, {Verb::kStart, pass.internal.gang().WholeAttempt()});
}

std::vector<WorkerFailure> FindStall(Pass& pass) {
  const auto& limit = pass.resolution.recovery.stall;
  if (!limit) return {};
  if (!pass.internal.Is<api::Running>() || !pass.attempt().running_since) return {};
  Time last_active = *pass.attempt().running_since;
  std::vector<WorkerPtr> running;
  for (const WorkerPtr& worker : pass.pods.current) {
    if (!worker) continue;
    if (worker->agent) last_active = std::max(last_active, worker->agent->last_active);
    if (worker->exit || OwnExit(*worker, pass.job.status) != nullptr) continue;
    // What cannot be heard may be hard at work.
    if (!worker->HasLiveAgent() || !worker->agent || worker->agent->contact != Contact::kAnswers) return {};
    running.push_back(worker);
  }
  const Time deadline = last_active + *limit;
  if (!pass.Reached(deadline)) return {};

  // While a follow-up runs, what is left of the training is only idle.
  const Gates gates(pass, pass.internal.gang().succeeded);
  const auto is_follow_up = [&](const WorkerPtr& worker) { return gates.IsFollowUp(worker->rank); };
  const bool following_up = std::ranges::any_of(running, is_follow_up);

  // Agents do not tell of activity unasked.
  bool all_heard = true;
  std::vector<WorkerFailure> failures;
  for (const WorkerPtr& worker : running) {
    if (worker->agent->heard < deadline) {
      all_heard = false;
      if (pass.Reached(worker->agent->heard + kLeastTimeBetweenQuestions)) {
        CallAgent(pass, worker, {Verb::kStatus, worker->agent->attempt, /*wants_output=*/true});
      }
    }
    if (!all_heard || (following_up && !is_follow_up(worker))) continue;
    WorkerFailure& failure = failures.emplace_back(FailureOf(api::Cause::kStalled, *worker, std::nullopt, pass.now));
    failure.record.time = WholeSeconds(worker->agent->last_active);
    failure.record.log_tail = worker->agent->output;
    failure.detail =
        fmt::format("no worker wrote output, reported progress or touched ${} for {} (spec.recovery.stallSeconds)",
                    channel::kHeartbeatVariable, FormatDuration(*limit));
  }
  return all_heard ? failures : std::vector<WorkerFailure>();
}

bool TakeProgress(Pass& pass) {
  std::optional<Time> latest;
  for (const JobPods* pods : {&pass.pods, &pass.departed}) {
    for (const WorkerPtr& worker : pods->current) {
      if (!worker || !worker->agent || worker->agent->progress.json.empty()) continue;
      const std::optional<Time> updated = api::ProgressIn(worker->agent->progress).updated;
      if (updated <= latest) continue;
      latest = updated;
      pass.status.trainer_status = worker->agent->progress;
    }
  }
  return pass.status.trainer_status != pass.job.status.trainer_status;
}

bool AwaitsAgents(const Pass& pass) {
  const bool wanted =
      pass.blueprint() != nullptr && std::ranges::any_of(pass.blueprint()->workload.roles, &render::Role::has_agent);
  const auto layout = wanted ? LayoutOf(pass) : std::nullopt;
  return layout && std::ranges::any_of(pass.pods.current, [&](const WorkerPtr& worker) {
           return worker && !worker->wrapped && !worker->exit && layout->At(worker->rank).role.has_agent;
         });
}

std::optional<std::string> DescribeUnreachableAgents(Pass& pass) {
  const auto count = std::ranges::count_if(
      pass.pods.current, [&](const WorkerPtr& worker) { return worker && IsOutOfTouch(pass, *worker); });
  if (count == 0) return std::nullopt;
  std::string effect = "no progress is heard";
  if (pass.resolution.recovery.strategy == api::Strategy::kInPlace)
    effect = count == 1 ? "a restart recreates that pod" : "a restart recreates those pods";
  return fmt::format(
      "the operator cannot reach {}, so {}{}; if a NetworkPolicy covers the workers or the "
      "operator, let the operator's pods reach the workers' TCP port {}",
      Plural(count, "agent"), effect, pass.resolution.recovery.stall ? ", and a stall goes unseen" : "",
      channel::kPort);
}

void TendAgents(Pass& pass) {
  const api::TrainJobStatus& stored = pass.job.status;
  bool any = false;
  for (const WorkerPtr& worker : pass.pods.current) {
    if (!worker || !worker->HasLiveAgent() || worker->deletion_deadline) continue;
    any = true;
    if (IsOutOfTouch(pass, *worker) && !worker->detached) pass.out.actions.detach.push_back(worker);
    if (IsEnding(stored)) DismissEnded(pass, worker);
  }
  if (!any) return;
  if (!pass.children.knows_agent_key) pass.out.actions.create_mounted.push_back(AgentKeyOf(pass.job));
  if (stored.internal.Is<api::Starting>() || stored.internal.Is<api::Running>()) DismissSucceeded(pass);
}

MountedObject AgentKeyOf(const api::TrainJob& job) {
  return {MountedObject::Kind::kAgentKey, render::AgentSecretName(job.meta)};
}

}  // namespace shunter::lifecycle
