#include "lifecycle/resize.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <ranges>
#include <set>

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

// No gain is worth waiting for a node, or going back to one that the job has just left. A node with older faults is
// worth it: its risk is far smaller than what it would lose by standing idle.
bool AreAtHand(const Pass& pass, const api::NodePlan& nodes, const std::set<api::PlannedNode>& own = {}) {
  return std::ranges::all_of(
      nodes, [&](const api::PlannedNode& node) { return node && (own.contains(node) || !IsAvoided(pass, *node)); });
}

// Whether the whole gang would be admitted as Spot, in place of all that the job has now.
bool MayBorrow(const placement::CacheView& view, const placement::Demand& demand, Option option,
               const placement::Flavor& flavor) {
  const auto node_group = placement::FindNodeGroup(view.cache, option, flavor);
  if (!node_group || (node_group->pool() != nullptr && !node_group->pool()->Admits(api::Tier::kSpot))) return false;
  option.tier = api::Tier::kSpot;
  auto request = placement::AdmissionRequest::Of({view, demand, option, *node_group});
  // With this the quotas are checked too. A pod that they refused would cost the whole gang its devices.
  request.displaced = [&](const placement::Allocation& other) { return other.owner() == view.job; };
  return !placement::CheckAdmission(request);
}

// The plan's ranks keep their nodes if they can. Nothing if the gang does not fit.
std::optional<Plan> AtSize(const Pass& pass, const placement::Demand& demand, Plan plan, int choice) {
  Option option = demand.options[static_cast<size_t>(choice)];
  option.tier = plan.admission.tier;
  placement::CacheView view = ViewOf(pass);
  if (const auto limit =
          LimitOf(pass.blueprint()->workload, static_cast<size_t>(choice), pass.internal.clock, pass.team()))
    view.requester.time_left[choice] =
        limit->length - std::min<Duration>(TimeUsed(pass.internal, pass.now), limit->length);
  if (!option.refusal.empty() || !MayBorrow(view, demand, option, plan.flavor)) return std::nullopt;

  if (pass.internal.gang().imex && plan.flavor == pass.PlacedFlavor()) option.requests.Add(devices::kImexChannel, 1);
  view.GiveBackOwn();
  placement::CacheView beside = view;
  for (const api::PlannedNode& node : plan.nodes)
    placement::AddSeats(view.cache, node, option, plan.flavor, 1, beside.taken);
  std::vector<int> added(static_cast<size_t>(option.workers) - plan.nodes.size());
  std::iota(added.begin(), added.end(), static_cast<int>(plan.nodes.size()));
  const std::set<api::PlannedNode> own(plan.nodes.begin(), plan.nodes.end());
  plan.nodes.resize(static_cast<size_t>(option.workers));
  auto nodes = placement::Reseat(beside, demand, option, plan.flavor, plan.nodes, added, {added.begin(), added.end()});
  // Another domain may hold more.
  if (!nodes && !option.together_by.empty())
    nodes = placement::Seat({view, demand, option, *placement::FindNodeGroup(view.cache, option, plan.flavor)});
  if (!nodes || !AreAtHand(pass, *nodes, own)) return std::nullopt;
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
  if (!plan || plan->flavor != flavor || !AreAtHand(pass, plan->nodes)) return std::nullopt;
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

// Each recent resize or move but the last doubles the wait, so that no job flaps.
std::optional<Time> SettledAt(const api::TrainJobStatus& status, Seconds settle) {
  const auto attempt = status.internal.attempt();
  if (!status.internal.Is<api::Running>() || !attempt || !attempt->running_since) return std::nullopt;
  const Time since = *attempt->running_since;
  const auto recent = std::ranges::count_if(status.history, [&](const api::AttemptRecord& record) {
    return api::IsResizeOrMove(record.cause) && record.end_time > since - kSettleWindow * settle;
  });
  return since + Doubled(settle, static_cast<int>(recent) - 1, kMaxSettleDoublings);
}

bool GrowOrMoveUp(Pass& pass) {
  const bool opted_in =
      pass.job.spec.trainer.elastic || (pass.blueprint() != nullptr && pass.blueprint()->workload.move_up);
  const auto choice = opted_in ? pass.PlacedChoice() : std::nullopt;
  const auto settled = choice ? SettledAt(pass.status, pass.blueprint()->workload.settle) : std::nullopt;
  if (!settled || !pass.Reached(*settled) || IsNearlyDone(pass)) return false;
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
