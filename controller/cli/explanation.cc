#include "cli/explanation.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "cli/cluster.h"
#include "lifecycle/clock.h"
#include "lifecycle/resize.h"
#include "lifecycle/takeover.h"
#include "manager/api_resources.h"
#include "placement/fit/node_groups.h"
#include "placement/place.h"

namespace shunter::cli {
namespace {

using placement::Flavor;

PoolVerdict VerdictOf(const placement::Rejection& rejection) {
  return {rejection.flavor.pool, rejection.flavor.accelerator, std::string(rejection.reason().name),
          (rejection.as_spot ? "as Spot: " : "") + rejection.refusal.Describe()};
}

std::vector<std::string> JobsOf(const std::vector<api::Victim>& victims) {
  std::vector<std::string> jobs;
  for (const api::Victim& victim : victims) {
    if (std::ranges::count(jobs, placement::OwnerOf(victim.job)) == 0)
      jobs.emplace_back(placement::OwnerOf(victim.job));
  }
  return jobs;
}

PoolVerdict VerdictOf(const placement::Plan& plan) {
  PoolVerdict verdict{.pool = plan.flavor.pool,
                      .accelerator = plan.flavor.accelerator,
                      .verdict = "Fits",
                      .victims = JobsOf(plan.victims)};
  std::ranges::transform(plan.admission.charges, std::back_inserter(verdict.reservations), &api::Charge::reservation);
  std::vector<std::string> terms;
  if (!verdict.reservations.empty()) terms.push_back("under the reservation " + Join(verdict.reservations, " and "));
  if (const int64_t awaited = placement::CountNodesToCome(plan.nodes); awaited > 0)
    terms.push_back("if an autoscaler adds nodes for " + Plural(awaited, "worker"));
  const auto is_borrowed = [](const api::Victim& victim) { return placement::OwnerOf(victim.job) != victim.job; };
  if (!verdict.victims.empty())
    terms.push_back((std::ranges::all_of(plan.victims, is_borrowed) ? "by shrinking " : "by evicting ") +
                    Join(verdict.victims, ", "));
  verdict.message = Join(terms, ", ");
  return verdict;
}

// As if the job gave back what it holds and asked for this choice alone.
std::vector<PoolVerdict> JudgeAlone(const ClusterView& view, const engine::JobInfo& job, size_t choice, int priority) {
  const lifecycle::World world = view.snapshot().world;
  const api::InternalStatus& internal = job.job->status.internal;
  placement::CacheView cache_view{.cache = world.cache,
                                  .now = world.now,
                                  .job = job.job->meta.Key(),
                                  .requester = lifecycle::RequesterOf(*job.job, internal),
                                  .holds = world.holds};
  const render::Workload& workload = (*job.resolution.blueprint)->workload;
  const Duration used = lifecycle::TimeUsed(internal, world.now);
  if (const auto limit = lifecycle::LimitOf(workload, choice, internal.clock, view.TeamOf(job));
      limit && limit->length > used)
    cache_view.requester.time_left[static_cast<int>(choice)] = limit->length - used;
  cache_view.requester.grace = workload.Grace();
  if (!internal.IsPlaced()) cache_view.requester.priority = priority;
  cache_view.GiveBackOwn();
  placement::Demand demand =
      lifecycle::CurrentDemand(*job.job, internal, **job.resolution.blueprint, world.related, world.now);
  demand.options = {demand.options[choice]};
  demand.options.front().tier = FirstTierOf(lifecycle::RequestedTierOf(workload.choices[choice], view.TeamOf(job)));
  const std::vector<placement::NodeGroup> node_groups = placement::NodeGroupsFor(world.cache, demand.options.front());
  std::vector<PoolVerdict> pools;
  // Placement stops at the first pool that fits. The user also wants to know of the others.
  for (;;) {
    const placement::Verdict verdict = placement::Place(cache_view, demand);
    std::ranges::transform(verdict.rejections, std::back_inserter(pools),
                           [](const placement::Rejection& rejection) { return VerdictOf(rejection); });
    if (!verdict.plan) return pools;
    const Flavor& flavor = verdict.plan->flavor;
    pools.push_back(VerdictOf(*verdict.plan));
    std::vector<std::string>& later = demand.options.front().pools;
    later.clear();
    const auto placed = std::ranges::find(node_groups, flavor, &placement::NodeGroup::flavor);
    for (auto node_group = std::next(placed); node_group != node_groups.end() && node_group->kind == placed->kind;
         ++node_group) {
      const auto is_listed = [&](const PoolVerdict& pool) { return pool.pool == node_group->flavor.pool; };
      if (std::ranges::none_of(pools, is_listed)) later.push_back(node_group->flavor.pool);
    }
    if (later.empty()) return pools;
  }
}

std::vector<PoolVerdict> PublishedVerdicts(const manager::PublicTurn& turn, int choice) {
  std::vector<PoolVerdict> pools;
  for (const auto& [of, flavor, reason] : turn.verdict.refusals) {
    if (of == choice) pools.push_back({flavor.pool, flavor.accelerator, reason});
  }
  return pools;
}

std::vector<PoolVerdict> Judge(const ClusterView& view, const engine::JobInfo& job, const engine::Turn* turn,
                               int choice) {
  if (const auto published = view.PublishedTurnOf(*job.job)) return PublishedVerdicts(*published, choice);
  if (!view.SeesAllUse() || job.job->status.IsFinished()) return {};
  if (turn == nullptr || turn->verdict.plan)
    return JudgeAlone(view, job, static_cast<size_t>(choice), turn != nullptr ? turn->queued.requester.priority : 0);
  std::vector<PoolVerdict> pools;
  for (const placement::Rejection& rejection : turn->verdict.rejections) {
    // A full group is found once, and stops every choice.
    if (rejection.choice == choice || rejection.reason() == placement::reason::kConcurrencyLimit)
      pools.push_back(VerdictOf(rejection));
  }
  if (pools.empty())
    pools.push_back({.verdict = "KeepChoice", .message = "the job keeps the choice that it has run on"});
  return pools;
}

void MarkPlaced(const api::TrainJobStatus& status, std::vector<PoolVerdict>& pools) {
  const PoolVerdict placed{status.placement->pool, status.placement->accelerator, "Placed"};
  const auto same = std::ranges::find_if(pools, [&](const PoolVerdict& pool) {
    return pool.pool == placed.pool && pool.accelerator == placed.accelerator;
  });
  if (same != pools.end()) {
    *same = placed;
  } else {
    pools.insert(pools.begin(), placed);
  }
}

// Those of its priority that want one of its pools, and stand before it only because their team does.
int CountOtherTeamsAhead(const ClusterView& view, const engine::Turn& turn) {
  const placement::Teams& teams = view.snapshot().cluster.cache.teams();
  const placement::Requester& own = turn.queued.requester;
  const auto wants_too = [&](const placement::Rejection& rejection) {
    return std::ranges::count(turn.verdict.rejections, rejection.flavor, &placement::Rejection::flavor) > 0;
  };
  return static_cast<int>(std::ranges::count_if(view.queue | std::views::values, [&](const engine::Turn& other) {
    const placement::Requester& theirs = other.queued.requester;
    return other.position < turn.position && theirs.priority == own.priority &&
           std::ranges::any_of(other.verdict.rejections, wants_too) &&
           teams.StandingOf(theirs.ns).Standing() < teams.StandingOf(own.ns).Standing();
  }));
}

std::optional<QueuePlace> PlaceOf(const ClusterView& view, const api::TrainJob& job, const engine::Turn* turn) {
  QueuePlace place;
  std::tie(place.estimated_start, place.start_is_planned) = view.EstimateOf(job);
  if (view.published) {
    const auto published = view.PublishedTurnOf(job);
    if (!published) return std::nullopt;
    place.position = published->position;
    place.length = view.published->queue_length;
    if (const auto* waiting = std::get_if<api::Waiting>(&job.status.internal.state))
      place.waiting_since = WholeSeconds(waiting->since.value_or(*view.published->as_of));
    // A user who may not list PriorityClasses cannot tell it.
    if (turn != nullptr) place.priority = turn->queued.requester.priority;
    return place;
  }
  if (turn == nullptr) return std::nullopt;
  place.position = turn->position;
  place.length = static_cast<int>(view.queue.size());
  place.priority = turn->queued.requester.priority;
  place.waiting_since = WholeSeconds(turn->queued.waiting_since);
  place.whole_cluster = view.Sees(manager::resource::TrainJobs());
  if (!view.SeesAllUse()) return place;
  place.order = turn->order;
  place.other_teams_ahead = CountOtherTeamsAhead(view, *turn);
  return place;
}

std::string DescribeAbsence(const ClusterView& view, const std::string& ns, const std::string& name) {
  if (!view.sees_own_jobs) return "you may not list TrainJobs in the namespace " + ns;
  std::vector<std::string> names;
  view.snapshot().cluster.ForEachJob(
      ns, [&](const std::string& /*key*/, const engine::JobInfo& job) { names.push_back(job.job->meta.name); });
  return NoSuchJob(ns, name, names);
}

}  // namespace

Result<Explanation> Explain(const ClusterView& view, const std::string& ns, const std::string& name) {
  const std::string key = api::KeyOf(ns, name);
  if (const api::TrainJob* other = view.snapshot().ownership.FindLeftAlone(key)) {
    return Error(
        fmt::format("Shunter leaves {} alone: {}", key, OneLine(*view.snapshot().ownership.WhyLeftAlone(*other))));
  }
  const engine::JobInfo* job = view.snapshot().cluster.FindJob(key);
  if (job == nullptr) return Error(DescribeAbsence(view, ns, name));
  if (const auto why = lifecycle::WhyLeftToTrainer(*job->job, view.snapshot().cluster.TrainerFor(*job->job))) {
    return Error(fmt::format("Shunter leaves {} alone: {}", key, *why));
  }
  const api::TrainJobStatus& status = job->job->status;
  Explanation explanation{
      .ns = ns, .name = name, .status = status, .victims = JobsOf(status.internal.victims()), .hidden = view.hidden};

  const auto queued = view.queue.find(key);
  const engine::Turn* turn = queued == view.queue.end() ? nullptr : &queued->second;
  explanation.queue = PlaceOf(view, *job->job, turn);

  // Far back in a long queue, the status is rewritten only every few minutes.
  if (const auto published = view.PublishedTurnOf(*job->job)) explanation.status.reason = published->verdict.reason;
  explanation.published = view.PublishedAt();
  explanation.now = view.snapshot().world.now;
  explanation.status.goodput = lifecycle::GoodputOf(status.internal, explanation.now);
  explanation.elastic = job->job->spec.trainer.elastic;
  if (const auto limit = view.TimeLimitOf(*job))
    explanation.time = {std::chrono::round<Seconds>(lifecycle::TimeUsed(status.internal, explanation.now)), *limit};
  if (!job->resolution.blueprint) return explanation;
  const render::Workload& workload = (*job->resolution.blueprint)->workload;
  if (!workload.resource_claims.missing_template.empty() && !status.placement) return explanation;
  const auto& placed = status.placement;
  if (placed && ((explanation.elastic && placed->num_nodes < explanation.elastic->max_nodes) ||
                 (workload.move_up && !workload.keep_choice && placed->choice > 0)))
    explanation.settled = lifecycle::SettledAt(status, workload.settle);
  for (int index = 0; const render::Choice& choice : workload.choices) {
    // An elastic job queues for its `minNodes`, so no other size has a verdict.
    const bool is_placed = explanation.elastic && placed && placed->choice == choice.position;
    if (is_placed ? choice.num_nodes != placed->num_nodes : choice.borrowed > 0) {
      ++index;
      continue;
    }
    ChoiceReport report{.choice = choice.position,
                        .request = choice.devices ? choice.devices->name : "",
                        .count = choice.devices ? choice.devices->count : 0,
                        .num_nodes = choice.num_nodes,
                        .tier = lifecycle::RequestedTierOf(choice, view.TeamOf(*job)),
                        .topology = choice.devices ? choice.devices->topology : "",
                        .pools = Judge(view, *job, turn, index)};
    if (status.placement && status.placement->choice == choice.position &&
        status.placement->num_nodes == choice.num_nodes)
      MarkPlaced(status, report.pools);
    explanation.choices.push_back(std::move(report));
    ++index;
  }
  return explanation;
}

}  // namespace shunter::cli
