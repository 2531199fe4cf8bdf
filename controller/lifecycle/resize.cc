#include "lifecycle/resize.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <ranges>

#include "api/progress.h"
#include "base/text.h"
#include "lifecycle/clock.h"
#include "lifecycle/failure/recovery.h"
#include "placement/admission/admission.h"
#include "placement/fit/seating.h"
#include "placement/place.h"

namespace shunter::lifecycle {
namespace {

using placement::Option;
using placement::Plan;

// The resizes and moves within so many times `settleSeconds` before an attempt make it wait longer.
constexpr int kSettleWindow = 24;
constexpr int kMaxSettleDoublings = 4;
constexpr int kNearlyDonePercent = 95;

const render::Choice& ChoiceAt(const Pass& pass, int choice) {
  return pass.blueprint()->workload.choices[static_cast<size_t>(choice)];
}

// The indexes of the larger sizes of the same choice.
auto LargerSizes(const Pass& pass, int choice) {
  int end = choice + 1;
  while (end < std::ssize(pass.blueprint()->workload.choices) && ChoiceAt(pass, end).borrowed > 0) ++end;
  return std::views::iota(choice + 1, end);
}

// No gain is worth a node that has yet to come, or one that has lately failed.
bool AreSound(const Pass& pass, std::span<const api::PlannedNode> nodes) {
  return std::ranges::all_of(nodes, [&](const api::PlannedNode& node) {
    return node && !IsAvoided(pass, *node) && !pass.world.cache.IsSuspect(*node, pass.job.meta.ns, pass.now);
  });
}

bool MayBorrow(const placement::CacheView& view, const placement::Demand& demand, Option option,
               const placement::Flavor& flavor, int workers) {
  const auto node_group = placement::FindNodeGroup(view.cache, option, flavor);
  if (!node_group || (node_group->pool() != nullptr && !node_group->pool()->Admits(api::Tier::kSpot))) return false;
  option.tier = api::Tier::kSpot;
  option.workers = workers;
  const std::string key = placement::BorrowedKeyOf(view.job);
  auto request = placement::AdmissionRequest::Of({view, demand, option, *node_group});
  request.job = key;
  // So that the quotas are checked too. A pod that they refused would cost the whole gang its devices.
  request.displaced = [](const placement::Allocation& /*other*/) { return false; };
  return !placement::CheckAdmission(request);
}

// The plan's ranks keep their nodes. Nothing if the others do not fit.
std::optional<Plan> AtSize(const Pass& pass, const placement::Demand& demand, Plan plan, int choice) {
  Option option = demand.options[static_cast<size_t>(choice)];
  option.tier = plan.admission.tier;
  placement::CacheView view = ViewOf(pass);
  if (const auto limit =
          LimitOf(pass.blueprint()->workload, static_cast<size_t>(choice), pass.internal.clock, pass.team()))
    view.requester.time_left[choice] =
        limit->length - std::min<Duration>(TimeUsed(pass.internal, pass.now), limit->length);
  if (!option.refusal.empty() || !MayBorrow(view, demand, option, plan.flavor, ChoiceAt(pass, choice).borrowed))
    return std::nullopt;

  view.GiveBackOwn();
  for (const api::PlannedNode& node : plan.nodes)
    placement::AddSeats(view.cache, node, option, plan.flavor, 1, view.taken);
  const size_t before = plan.nodes.size();
  std::vector<int> added(static_cast<size_t>(option.workers) - before);
  std::iota(added.begin(), added.end(), static_cast<int>(before));
  plan.nodes.resize(static_cast<size_t>(option.workers));
  auto nodes = placement::Reseat(view, demand, option, plan.flavor, plan.nodes, added, {added.begin(), added.end()});
  if (!nodes || !AreSound(pass, std::span(*nodes).subspan(before))) return std::nullopt;
  plan.choice = choice;
  plan.nodes = std::move(*nodes);
  return plan;
}

bool MountsASinglePodClaim(const Pass& pass) {
  return std::ranges::any_of(pass.blueprint()->shared_claims, [&](const std::string& name) {
    const api::VolumeClaim* claim = pass.world.related.FindClaim(pass.job.meta.ns, name);
    return claim != nullptr && claim->single_pod;
  });
}

void Restart(Pass& pass, const Plan& plan, api::Cause cause, const std::string& why) {
  const std::string before = DescribePlacement(*pass.status.placement);
  const bool stopping = pass.internal.Is<api::Stopping>();
  if (!stopping) {
    EndAttempt(pass, cause, "");
    ++pass.status.attempt;
    pass.status.phase = api::Phase::kRestarting;
  }
  TakePlan(pass, plan, api::Stopping{{.generation = pass.status.attempt}});
  const api::Placement& placed = *pass.status.placement;
  const std::string message =
      cause == api::Cause::kMovedUp
          ? fmt::format("moving up from {} to {}", before, DescribePlacement(placed))
          : fmt::format("resizing from {} to {}, {}", pass.pods.seats, Plural(placed.num_nodes, "worker"), why);
  if (!stopping) pass.status.history.back().message = message;
  if (!stopping) pass.Explain(NameOf(cause), message + "; restarting at no cost");
  pass.Announce(Notify::kNormal, NameOf(cause), message);
}

// Each recent resize or move but the last doubles it, so that no job flaps.
Time SettledAt(const Pass& pass, Time running_since) {
  const Seconds settle = pass.blueprint()->workload.settle;
  const auto recent = std::ranges::count_if(pass.status.history, [&](const api::AttemptRecord& record) {
    return api::IsResizeOrMove(record.cause) && record.end_time > running_since - kSettleWindow * settle;
  });
  return running_since + Doubled(settle, static_cast<int>(recent) - 1, kMaxSettleDoublings);
}

// True while a restart would not pay, since the job ends within `settleSeconds`.
bool IsNearlyDone(Pass& pass) {
  const Seconds settle = pass.blueprint()->workload.settle;
  std::optional<Time> end = DeadlineOf(pass.job, pass.internal);
  if (pass.internal.admission.fails_at_limit) KeepEarliest(end, ExpiryOf(pass.internal));
  if (!pass.internal.gang().succeeded.empty() || (end && *end < pass.now + settle)) return true;
  const api::Progress progress = api::ProgressIn(pass.status.trainer_status);
  const std::optional<Time> expected = progress.ExpectedEnd();
  if (!expected) return progress.percent >= kNearlyDonePercent;
  // An estimate that has long passed was wrong.
  return *expected < pass.now + settle && (progress.percent == 100 || !pass.Reached(*expected + settle));
}

// On idle devices of one pool, with no fewer workers than the job has if it is elastic.
std::optional<Plan> PlanMove(const Pass& pass, const placement::QueuedJob& queued, Option option,
                             const placement::Flavor& flavor) {
  placement::Demand demand = queued.demand;
  option.pools = {flavor.pool};
  demand.options = {std::move(option)};
  demand.evicts_from = Time::max();
  demand.exceeded_quota = true;
  placement::CacheView view = ViewOf(pass);
  view.requester = queued.requester;
  view.GiveBackOwn();
  std::optional<Plan> plan = placement::Place(view, demand).plan;
  if (!plan || plan->flavor != flavor || !AreSound(pass, plan->nodes)) return std::nullopt;
  plan->admission.number = queued.admissions + 1;
  plan = AtLargestSize(pass, std::move(*plan));
  return pass.job.spec.trainer.elastic && std::ssize(plan->nodes) < pass.pods.seats ? std::nullopt : plan;
}

bool MoveUp(Pass& pass) {
  const render::Workload& workload = pass.blueprint()->workload;
  const int position = pass.status.placement->choice;
  if (!workload.move_up || workload.keep_choice || position == 0) return false;
  const auto queued =
      QueuedJobFor(pass.job, pass.internal, *pass.blueprint(), pass.world.related, pass.world.cache.teams(), pass.now);
  if (!queued) return false;
  for (const Option& option : queued->demand.options) {
    // Under Auto, a job that is Guaranteed stays so.
    if (ChoiceAt(pass, option.choice).position >= position ||
        (option.borrows && pass.internal.admission.tier != api::Tier::kSpot))
      continue;
    pass.out.upgrades.push_back(option);
    for (const placement::NodeGroup& node_group : placement::NodeGroupsFor(pass.world.cache, option)) {
      if (!pass.world.queue_served || pass.world.is_wanted(node_group.flavor)) continue;
      if (const auto plan = PlanMove(pass, *queued, option, node_group.flavor)) {
        Restart(pass, *plan, api::Cause::kMovedUp, "");
        return true;
      }
    }
  }
  return false;
}

bool Grow(Pass& pass, int choice) {
  if (LargerSizes(pass, choice).empty()) return false;
  Option& more = pass.out.upgrades.emplace_back(pass.blueprint()->demand.options[static_cast<size_t>(choice) + 1]);
  more.workers -= pass.pods.seats;
  if (more.devices) more.pools = {pass.PlacedFlavor().pool};
  if (!pass.world.queue_served) return false;
  const Plan plan =
      AtLargestSize(pass, {choice, pass.PlacedFlavor(), pass.internal.gang().nodes, pass.internal.admission});
  if (plan.choice != choice) Restart(pass, plan, api::Cause::kResized, "on devices that nobody waits for");
  return plan.choice != choice;
}

// The nodes of those ranks whose whole segment is among them.
api::NodePlan NodesOfWholeSegments(const Pass& pass, const std::vector<int>& ranks) {
  const std::vector<api::Segment>& segments = pass.blueprint()->workload.segments;
  const int size = segments.empty() ? 1 : segments.front().size;
  api::NodePlan nodes;
  for (const int rank : ranks) {
    if (std::ssize(std::ranges::equal_range(ranks, rank / size, {}, [&](int other) { return other / size; })) == size)
      nodes.push_back(pass.NodeOf(rank));
  }
  return nodes;
}

}  // namespace

Plan AtLargestSize(const Pass& pass, Plan plan) {
  const auto sizes = LargerSizes(pass, plan.choice);
  // After a start that failed, the borrowed workers may be what it failed for.
  if (sizes.empty() || !plan.victims.empty() || placement::CountNodesToCome(plan.nodes) > 0 ||
      pass.internal.backoff.setbacks > 0 || pass.world.is_wanted(plan.flavor) || MountsASinglePodClaim(pass))
    return plan;
  const placement::Demand demand = DemandOf(pass);
  const auto fits = [&](int choice) { return AtSize(pass, demand, plan, choice).has_value(); };
  const int too_large = *std::ranges::partition_point(sizes, fits);
  return too_large == sizes.front() ? plan : *AtSize(pass, demand, plan, too_large - 1);
}

bool GrowOrMoveUp(Pass& pass) {
  const bool opted_in =
      pass.job.spec.trainer.elastic || (pass.blueprint() != nullptr && pass.blueprint()->workload.move_up);
  const auto choice = opted_in ? pass.PlacedChoice() : std::nullopt;
  const std::optional<Time> since = pass.attempt().running_since;
  if (!choice || !since || !pass.Reached(SettledAt(pass, *since)) || IsNearlyDone(pass)) return false;
  return MoveUp(pass) || Grow(pass, *choice);
}

bool ShrinkTo(Pass& pass, const std::vector<int>& staying, const std::string& why) {
  std::optional<int> choice = pass.PlacedChoice();
  if (!choice) return false;
  api::NodePlan nodes = NodesOfWholeSegments(pass, staying);
  for (; ChoiceAt(pass, *choice).num_nodes > std::ssize(nodes); --*choice) {
    if (ChoiceAt(pass, *choice).borrowed == 0) return false;
  }
  nodes.resize(static_cast<size_t>(ChoiceAt(pass, *choice).num_nodes));
  Restart(pass, {*choice, pass.PlacedFlavor(), std::move(nodes), pass.internal.admission}, api::Cause::kResized, why);
  return true;
}

bool ShrinkToNodesLeft(Pass& pass, const std::vector<int>& vacant) {
  const api::Gang& gang = pass.internal.gang();
  const placement::Demand demand = DemandOf(pass);
  const std::vector<int> standing = placement::RanksThatStand(ViewWithout(pass, vacant), demand,
                                                              demand.options[static_cast<size_t>(*pass.PlacedChoice())],
                                                              pass.PlacedFlavor(), gang.nodes, vacant);
  if (standing.size() == gang.nodes.size()) return false;
  const std::string why = "for the nodes that it has lost";
  std::vector<int> least(gang.nodes.size() - static_cast<size_t>(gang.borrowed));
  std::iota(least.begin(), least.end(), 0);
  return ShrinkTo(pass, standing, why) || ShrinkTo(pass, least, why);
}

}  // namespace shunter::lifecycle
