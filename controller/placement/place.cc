#include "placement/place.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "placement/admission/admission.h"
#include "placement/fit/seating.h"
#include "placement/fit/shortage.h"
#include "placement/preemption/by_trial.h"
#include "placement/preemption/eviction.h"
#include "placement/unknown_names.h"

namespace shunter::placement {
namespace {

struct OpensLater {
  Time at;

  std::string Describe() const { return fmt::format("opens at {} (waitSeconds)", FormatTime(WholeSeconds(at))); }
  bool operator==(const OpensLater&) const = default;
};

struct OtherTierOnly {
  api::Tier tier;

  std::string Describe() const {
    return fmt::format("the pool takes only {0} jobs; set tier: {0} to use it", NameOf(tier));
  }
  bool operator==(const OtherTierOnly&) const = default;
};

struct CoolsDown {
  Time until;

  std::string Describe() const {
    return "workers were not scheduled in time, so it cools down until " + FormatTime(WholeSeconds(until));
  }
  bool operator==(const CoolsDown&) const = default;
};

struct HeldNodes {
  std::optional<Time> start;

  std::string Describe() const {
    return "the nodes that it needs are held for a job that has waited longer" +
           (start ? fmt::format(", which is to start by {}; it could start now if its time limit and grace period "
                                "ended before then",
                                FormatTime(*start))
                  : "");
  }
  bool operator==(const HeldNodes&) const = default;
};

class ChoiceWalk {
 public:
  ChoiceWalk(const CacheView& view, const Demand& demand) : view_(view), demand_(demand) {}

  Verdict Run() && {
    if (auto refusal = CheckGroup(view_))
      return {.rejections = {{demand_.options.front().choice, {}, "", std::move(*refusal)}},
              .for_any_requester = false};
    verdict_.retry_at = demand_.evicts_from;

    for (const api::AvoidedNode& node : demand_.avoided_nodes) KeepEarliest(verdict_.retry_at, node.until);
    for (const auto& [flavor, until] : demand_.out_of_stock) KeepEarliest(verdict_.retry_at, until);
    for (const Option& option : demand_.options) {
      if (option.opens_at) {
        Refuse(option, {}, {reason::kHoldingOut, OpensLater{*option.opens_at}});
        KeepEarliest(verdict_.retry_at, option.opens_at);
      } else if (TryOption(option)) {
        return std::move(verdict_);
      }
    }
    if (second_try_) {
      verdict_.plan = std::move(second_try_);
      ForgetRejectionsFrom(rejections_before_second_try_);
    } else if (!view_.on_trial) {
      const auto is_over_limit = [](const Rejection& one) {
        return one.reason() == reason::kPoolLimit || one.reason() == reason::kQuotaExceeded;
      };
      verdict_.plan = PreemptByTrial(view_, demand_, std::ranges::any_of(verdict_.rejections, is_over_limit));
      if (verdict_.plan)
        std::erase_if(verdict_.rejections, [&](const Rejection& one) { return one.choice >= verdict_.plan->choice; });
    }
    return std::move(verdict_);
  }

 private:
  // Always false, for the checks below to return.
  bool Refuse(const Option& option, const Flavor& flavor, Refusal refusal, bool too_large = false) {
    const auto says_the_same = [&](const Rejection& other) {
      return other.choice == option.choice && other.flavor == flavor && other.reason() == refusal.reason();
    };
    if (option.borrows && std::ranges::any_of(verdict_.rejections, says_the_same)) return false;
    verdict_.rejections.push_back({option.choice, flavor, option.devices ? option.devices->name : "",
                                   std::move(refusal), option.borrows, too_large});
    return false;
  }

  void ForgetRejectionsFrom(size_t count) {
    while (verdict_.rejections.size() > count) verdict_.rejections.pop_back();
  }

  bool TryOption(const Option& option) {
    const ClusterCache& cache = view_.cache;
    const size_t rejections = verdict_.rejections.size();
    for (size_t i = 0; option.devices && i < option.pools.size(); ++i) {
      if (const auto unknown = UnknownPool::Find(option.pools[i], cache.flavor_infos(), cache.pools())) {
        Refuse(option, {}, {reason::kUnknownPool, *unknown});
      }
    }
    const bool no_pool_exists = !option.pools.empty() && verdict_.rejections.size() - rejections == option.pools.size();
    const std::vector<NodeGroup> node_groups = NodeGroupsFor(cache, option);
    const auto is_whole = [](const NodeGroup& node_group) { return node_group.kind == devices::DeviceKind::kWholeGpu; };
    const auto suits = [&](const NodeGroup& node_group) {
      return is_whole(node_group) &&
             (node_group.growth || FilterNodes({view_, demand_, option, node_group}).eligible > 0);
    };
    // With discovered pools autoscaled, a pool that has no nodes yet is no mistake.
    if (no_pool_exists && !node_groups.empty()) ForgetRejectionsFrom(rejections);
    for (const NodeGroup& node_group : node_groups) {
      // A plain GPU request means whole GPUs, unless slices or shares are all that the job can reach.
      if (!is_whole(node_group) && std::ranges::any_of(node_groups, suits)) break;
      if (TryNodeGroup({view_, demand_, option, node_group})) return true;
    }
    if (!node_groups.empty() || no_pool_exists) return false;
    const bool unknown = option.devices->lookalikes && NodeGroupsFor(cache, {.devices = option.devices}).empty();
    return Refuse(option, {},
                  {unknown ? reason::kUnknownAccelerator : reason::kNoMatchingNodes,
                   AbsentDevices::Of(*option.devices, cache.flavor_infos(),
                                     unknown ? std::vector<std::string>() : option.pools)});
  }

  static bool FitsButForHolds(FitRequest fit) {
    if (fit.view.holds.empty() || !std::exchange(fit.heeds_holds, false)) return false;
    return Seat(fit) || PlanEviction(fit);
  }

  // Nothing if a hold has no planned start.
  std::optional<Time> StartInTheWay(const FitRequest& fit) const {
    std::optional<Time> first;
    for (const Hold& hold : view_.holds) {
      if (hold.flavor != fit.node_group.flavor || !view_.IsBoundBy(hold, fit.option.tier, fit.option.choice)) continue;
      if (!hold.start) return std::nullopt;
      KeepEarliest(first, std::chrono::ceil<Seconds>(*hold.start));
    }
    return first;
  }

  Memo::Shortage FindShortage(const FitRequest& fit) const {
    const Option& option = fit.option;
    const Flavor& flavor = fit.node_group.flavor;
    const FilterResult filtered = FilterNodes(fit);
    const bool may_grow = fit.node_group.growth && !ObstacleToGrowth(fit);
    Reason why = filtered.eligible == 0 && !may_grow ? reason::kNoMatchingNodes : reason::kInsufficientCapacity;
    const bool too_large =
        !may_grow && (!filtered.always_short_of.empty() ||
                      (option.devices ? filtered.workers_when_empty < option.workers : filtered.eligible == 0));
    if (filtered.obstacles.contains(Obstacle::kExcluded) && !too_large) why = reason::kKubeletRejected;
    if (filtered.obstacles.contains(Obstacle::kClaimQuota) && !too_large) why = reason::kQuotaExceeded;
    if (may_grow && demand_.out_of_stock.contains(flavor)) why = reason::kOutOfStock;
    if (why == reason::kInsufficientCapacity && FitsButForHolds(fit))
      return {{reason::kNodesHeld, HeldNodes{StartInTheWay(fit)}}};
    return {{why, Shortage::Of(fit, filtered)}, too_large};
  }

  Memo::Question QuestionOf(const FitRequest& fit) const {
    return {&fit.option, fit.node_group.flavor_info, view_.KeyFor(fit.option.choice), fit.heeds_holds, fit.reserved};
  }

  const Memo::Shortage* KnownShortage(const FitRequest& fit) const {
    return view_.memo != nullptr ? FindIn(view_.memo->shortages, QuestionOf(fit)) : nullptr;
  }

  // What would stop the job even with room on the nodes is the truer cause.
  bool RefuseShortage(const FitRequest& fit) {
    const Option& option = fit.option;
    const Flavor& flavor = fit.node_group.flavor;
    const Memo::Shortage* known = KnownShortage(fit);
    const Memo::Shortage shortage = known != nullptr ? *known : FindShortage(fit);
    if (view_.memo != nullptr && fit.node_group.flavor_info != nullptr)
      view_.memo->shortages.emplace(QuestionOf(fit), shortage);
    if (shortage.too_large) return Refuse(option, flavor, shortage.refusal, /*too_large=*/true);
    if (!option.refusal.empty()) return Refuse(option, flavor, {reason::kCreateRefused, Verbatim{option.refusal}});
    if (IsRationed(view_.cache, demand_, flavor)) verdict_.for_any_requester = false;
    AdmissionRequest request = AdmissionRequest::Of(fit);
    request.emptied = true;
    return Refuse(option, flavor, CheckAdmission(request).value_or(shortage.refusal));
  }

  const api::CoolDown* CoolDownOn(const Flavor& flavor) const {
    const auto found =
        std::ranges::find_if(demand_.cool_downs, [&](const api::CoolDown& one) { return FlavorOf(one) == flavor; });
    return found == demand_.cool_downs.end() ? nullptr : &*found;
  }

  // New nodes may never come, so victims go for a plan that needs some only where nothing else would do.
  bool FindSeats(const FitRequest& fit, Plan& plan) const {
    FitRequest as_it_is = fit;
    as_it_is.may_grow = false;
    const api::CoolDown* cooling = CoolDownOn(plan.flavor);
    const auto seat = [&](const FitRequest& how) {
      if (auto nodes = Seat(how)) plan.nodes = std::move(*nodes);
      return !plan.nodes.empty();
    };
    const auto evict = [&](const FitRequest& how) {
      if (auto eviction = PlanEviction(how))
        std::tie(plan.nodes, plan.victims) = std::pair(std::move(eviction->nodes), std::move(eviction->victims));
      return !plan.nodes.empty();
    };
    if (!fit.node_group.growth) return seat(fit) || evict(fit);
    if (cooling != nullptr) return seat(as_it_is) || evict(as_it_is) || seat(fit) || evict(fit);
    return seat(fit) || evict(as_it_is) || evict(fit);
  }

  bool TryNodeGroup(FitRequest fit) {
    const Option& option = fit.option;
    const Flavor& flavor = fit.node_group.flavor;
    if (const Pool* pool = fit.node_group.pool(); pool != nullptr && !pool->Admits(option.tier))
      return Refuse(option, flavor, {reason::kTierNotAllowed, OtherTierOnly{pool->spec().tiers[0]}});
    if (view_.taken.empty() && !MayFit(view_.cache, option, fit.node_group)) return RefuseShortage(fit);
    if (IsRationed(view_.cache, demand_, flavor)) verdict_.for_any_requester = false;
    const AdmissionRequest request = AdmissionRequest::Of(fit);
    if (auto refusal = CheckAdmission(request)) return Refuse(option, flavor, std::move(*refusal));
    std::vector<api::Charge> charges = ChargesFor(request);
    fit.reserved = !charges.empty();
    fit.heeds_holds = charges.empty() || TotalOf(charges) < request.devices();
    Plan plan{.choice = option.choice,
              .flavor = flavor,
              .admission = {.time = view_.now,
                            .tier = option.tier,
                            .priority = view_.requester.priority,
                            .charges = std::move(charges),
                            .grace = view_.requester.grace,
                            .team_priority = view_.requester.team_priority}};
    if (KnownShortage(fit) != nullptr || !FindSeats(fit, plan)) return RefuseShortage(fit);
    return Accept(fit, std::move(plan));
  }

  // Its clock starts only once the last node has come, and it has the others meanwhile.
  bool OutstaysWhileNodesCome(const FitRequest& fit, const Plan& plan) const {
    if (CountNodesToCome(plan.nodes) == 0 || !fit.heeds_holds) return false;
    const Duration longest_wait = 2 * fit.node_group.growth->timeout;
    return std::ranges::any_of(view_.holds, [&](const Hold& hold) {
      return hold.IsOnAnyOf(plan.nodes) && !view_.IsBoundBy(hold, fit.option.tier, plan.choice) &&
             view_.IsBoundBy(hold, fit.option.tier, plan.choice, longest_wait);
    });
  }

  bool Accept(const FitRequest& fit, Plan plan) {
    const Option& option = fit.option;
    const Flavor& flavor = fit.node_group.flavor;
    if (OutstaysWhileNodesCome(fit, plan)) {
      verdict_.for_any_requester = false;
      return Refuse(option, flavor, {reason::kNodesHeld, HeldNodes()});
    }
    // The API server counts no claim against a quota on `requests.nvidia.com/gpu`.
    const auto needs_claim = [&](const api::PlannedNode& node) {
      const NodeInfo* info = view_.cache.FindPlanned(node);
      const devices::Offer* offer = info != nullptr ? info->OfferOf(flavor.accelerator) : nullptr;
      return offer != nullptr && offer->access.claim;
    };
    const auto may_have_claims = [&](const Allocation* other) {
      return std::ranges::any_of(other->footprint.nodes | std::views::keys,
                                 [&](const std::string& node) { return view_.cache.Find(node)->inventory != nullptr; });
    };
    const bool unenforced = !demand_.quotas.empty() &&
                            (std::ranges::any_of(plan.nodes, needs_claim) ||
                             std::ranges::any_of(view_.cache.AllocationsIn(view_.requester.ns), may_have_claims));
    if (demand_.exceeded_quota || unenforced || !plan.victims.empty() || !view_.preempted.empty()) {
      AdmissionRequest request = AdmissionRequest::Of(fit);
      request.delay = GraceOf(plan.victims);
      request.displaced = [&](const Allocation& allocation) {
        return std::ranges::count(plan.victims, allocation.key, &api::Victim::job) > 0;
      };
      if (auto refusal = CheckAdmission(request)) return Refuse(option, flavor, std::move(*refusal));
    }
    const api::CoolDown* cooling = CoolDownOn(flavor);
    if (cooling == nullptr || (cooling->growth_only && CountNodesToCome(plan.nodes) == 0)) {
      verdict_.plan = std::move(plan);
      return true;
    }
    if (cooling->until > view_.now) {
      KeepEarliest(verdict_.retry_at, cooling->until);
    } else if (!second_try_) {
      second_try_ = std::move(plan);
      rejections_before_second_try_ = verdict_.rejections.size();
    }
    return Refuse(option, flavor, {reason::kScheduleTimeout, CoolsDown{cooling->until}});
  }

  const CacheView& view_;
  const Demand& demand_;
  Verdict verdict_;
  std::optional<Plan> second_try_;
  size_t rejections_before_second_try_ = 0;
};

}  // namespace

Verdict Place(const CacheView& view, const Demand& demand) { return ChoiceWalk(view, demand).Run(); }

bool CouldEverFit(const CacheView& view, const Demand& demand) {
  return std::ranges::any_of(demand.options, [&](const Option& option) {
    return std::ranges::any_of(NodeGroupsFor(view.cache, option), [&](const NodeGroup& node_group) {
      FilterResult filtered = FilterNodes({view, demand, option, node_group}, Assuming::kEmptied);
      const int64_t on_each = option.devices ? filtered.largest_node / option.devices->count : 1;
      for (const Obstacle passing : {Obstacle::kNotReady, Obstacle::kCordoned, Obstacle::kMaintenance,
                                     Obstacle::kMaintenanceDue, Obstacle::kRepartitioning}) {
        filtered.workers += filtered.obstacles[passing].nodes * on_each;
      }
      return node_group.growth || filtered.workers >= option.workers;
    });
  });
}

const Option& OptionOf(const Demand& demand, int choice) {
  return *std::ranges::find(demand.options, choice, &Option::choice);
}

Footprint FootprintOf(const ClusterCache& cache, const Demand& demand, const Plan& plan) {
  const Option& option = OptionOf(demand, plan.choice);
  Footprint footprint;
  for (const api::PlannedNode& node : plan.nodes) AddSeats(cache, node, option, plan.flavor, 1, footprint);
  return footprint;
}

}  // namespace shunter::placement
