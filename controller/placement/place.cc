#include "placement/place.h"

#include <fmt/core.h>

#include <algorithm>

#include "placement/admission/reservations.h"
#include "placement/fit/seating.h"
#include "placement/fit/shortage.h"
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

struct NodesAreHeld {
  std::string Describe() const { return "the nodes that it needs are held for a job that has waited longer"; }
  bool operator==(const NodesAreHeld&) const = default;
};

struct RefusedByServer {
  std::string message;

  std::string Describe() const { return message; }
  bool operator==(const RefusedByServer&) const = default;
};

struct CoolsDown {
  Time until;

  std::string Describe() const {
    return "workers were not scheduled in time, so it cools down until " + FormatTime(WholeSeconds(until));
  }
  bool operator==(const CoolsDown&) const = default;
};

class Walk {
 public:
  Walk(const Ledger& ledger, const Demand& demand) : ledger_(ledger), demand_(demand) {}

  Verdict Run() && {
    if (auto refusal = CheckGroup(ledger_))
      return {.findings = {{demand_.options.front().choice, {}, "", std::move(*refusal)}}, .for_any_tenant = false};
    verdict_.retry_at = demand_.evicts_from;

    for (const api::AvoidedNode& node : demand_.avoided_nodes) KeepEarliest(verdict_.retry_at, node.until);
    for (const auto& [supply, until] : demand_.out_of_stock) KeepEarliest(verdict_.retry_at, until);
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
      ForgetFindingsFrom(findings_before_second_try_);
    }
    return std::move(verdict_);
  }

 private:
  // Always false, for the checks below to return.
  bool Refuse(const Option& option, const Supply& supply, Refusal refusal) {
    verdict_.findings.push_back(
        {option.choice, supply, option.devices ? option.devices->name : "", std::move(refusal)});
    return false;
  }

  void ForgetFindingsFrom(size_t count) {
    while (verdict_.findings.size() > count) verdict_.findings.pop_back();
  }

  bool TryOption(const Option& option) {
    const Books& books = ledger_.books;
    const size_t findings = verdict_.findings.size();
    for (size_t i = 0; option.devices && i < option.pools.size(); ++i) {
      if (const auto unknown = UnknownPool::Find(option.pools[i], books.stocks(), books.pools())) {
        Refuse(option, {}, {reason::kUnknownPool, *unknown});
      }
    }
    const bool no_pool_exists = !option.pools.empty() && verdict_.findings.size() - findings == option.pools.size();
    const std::vector<Site> sites = SitesFor(books, option);
    const auto is_whole = [](const Site& site) { return site.kind == devices::DeviceKind::kWholeGpu; };
    const auto suits = [&](const Site& site) {
      return is_whole(site) && (site.growth || SurveySite({ledger_, demand_, option, site}).eligible > 0);
    };
    // With discovered pools autoscaled, a pool that has no nodes yet is no mistake.
    if (no_pool_exists && !sites.empty()) ForgetFindingsFrom(findings);
    for (const Site& site : sites) {
      // A plain GPU request means whole GPUs, unless slices or shares are all that the job can reach.
      if (!is_whole(site) && std::ranges::any_of(sites, suits)) break;
      if (TrySite({ledger_, demand_, option, site})) return true;
    }
    if (!sites.empty() || no_pool_exists) return false;
    const bool unknown = option.devices->lookalikes && SitesFor(books, {.devices = option.devices}).empty();
    return Refuse(
        option, {},
        {unknown ? reason::kUnknownAccelerator : reason::kNoMatchingNodes,
         AbsentDevices::Of(*option.devices, books.stocks(), unknown ? std::vector<std::string>() : option.pools)});
  }

  static bool FitsButForHolds(Inquiry inquiry) {
    if (inquiry.ledger.holds.empty() || !std::exchange(inquiry.heeds_holds, false)) return false;
    return Seat(inquiry) || PlanEviction(inquiry);
  }

  Memo::Shortage FindShortage(const Inquiry& inquiry) const {
    const Option& option = inquiry.option;
    const Supply& supply = inquiry.site.supply;
    const Survey survey = SurveySite(inquiry);
    const bool may_grow = inquiry.site.growth && !ObstacleToGrowth(inquiry);
    Reason refusal = survey.eligible == 0 && !may_grow ? reason::kNoMatchingNodes : reason::kInsufficientCapacity;
    const bool too_large =
        !may_grow && (!survey.always_short_of.empty() ||
                      (option.devices ? survey.workers_when_empty < option.workers : survey.eligible == 0));
    if (survey.obstacles.contains(Obstacle::kExcluded) && !too_large) refusal = reason::kKubeletRejected;
    if (may_grow && demand_.out_of_stock.contains(supply)) refusal = reason::kOutOfStock;
    if (refusal == reason::kInsufficientCapacity && FitsButForHolds(inquiry))
      return {{reason::kNodesHeld, NodesAreHeld()}};
    return {{refusal, Shortage::Of(inquiry, survey)}, too_large};
  }

  Memo::Question QuestionOf(const Inquiry& inquiry) const {
    return {&inquiry.option, inquiry.site.stock, ledger_.tenant.priority, inquiry.heeds_holds};
  }

  const Memo::Shortage* KnownShortage(const Inquiry& inquiry) const {
    if (ledger_.memo == nullptr) return nullptr;
    const auto known = ledger_.memo->shortages.find(QuestionOf(inquiry));
    return known == ledger_.memo->shortages.end() ? nullptr : &known->second;
  }

  // What would stop the job even with room on the nodes is the truer cause.
  bool RefuseShortage(const Inquiry& inquiry) {
    const Option& option = inquiry.option;
    const Supply& supply = inquiry.site.supply;
    const Memo::Shortage* known = KnownShortage(inquiry);
    const Memo::Shortage shortage = known != nullptr ? *known : FindShortage(inquiry);
    if (ledger_.memo != nullptr && inquiry.site.stock != nullptr)
      ledger_.memo->shortages.emplace(QuestionOf(inquiry), shortage);
    if (shortage.too_large) return Refuse(option, supply, shortage.refusal);
    if (!option.refusal.empty())
      return Refuse(option, supply, {reason::kCreateRefused, RefusedByServer{option.refusal}});
    if (IsRationed(ledger_.books, demand_, supply)) verdict_.for_any_tenant = false;
    AdmissionRequest request = AdmissionRequest::Of(inquiry);
    request.emptied = true;
    return Refuse(option, supply, CheckAdmission(request).value_or(shortage.refusal));
  }

  const api::CoolDown* CoolDownOn(const Supply& supply) const {
    const auto found =
        std::ranges::find_if(demand_.cool_downs, [&](const api::CoolDown& one) { return SupplyOf(one) == supply; });
    return found == demand_.cool_downs.end() ? nullptr : &*found;
  }

  // New nodes may never come, so victims go for a plan that needs some only where nothing else would do.
  bool FindSeats(const Inquiry& inquiry, Plan& plan) const {
    Inquiry as_it_is = inquiry;
    as_it_is.may_grow = false;
    const api::CoolDown* cooling = CoolDownOn(plan.supply);
    const auto seat = [&](const Inquiry& how) {
      if (auto nodes = Seat(how)) plan.nodes = std::move(*nodes);
      return !plan.nodes.empty();
    };
    const auto evict = [&](const Inquiry& how) {
      if (auto eviction = PlanEviction(how))
        std::tie(plan.nodes, plan.victims) = std::pair(std::move(eviction->nodes), std::move(eviction->victims));
      return !plan.nodes.empty();
    };
    if (!inquiry.site.growth) return seat(inquiry) || evict(inquiry);
    if (cooling != nullptr) return seat(as_it_is) || evict(as_it_is) || seat(inquiry) || evict(inquiry);
    return seat(inquiry) || evict(as_it_is) || evict(inquiry);
  }

  bool TrySite(Inquiry inquiry) {
    const Option& option = inquiry.option;
    const Supply& supply = inquiry.site.supply;
    if (const Pool* pool = inquiry.site.pool(); pool != nullptr && !pool->Admits(option.tier))
      return Refuse(option, supply, {reason::kTierNotAllowed, OtherTierOnly{pool->spec().tiers[0]}});
    if (ledger_.taken.empty() && !MayFit(ledger_.books, option, inquiry.site)) return RefuseShortage(inquiry);
    if (IsRationed(ledger_.books, demand_, supply)) verdict_.for_any_tenant = false;
    const AdmissionRequest request = AdmissionRequest::Of(inquiry);
    if (auto refusal = CheckAdmission(request)) return Refuse(option, supply, std::move(*refusal));
    inquiry.heeds_holds = !IsCovered(request);
    Plan plan{.choice = option.choice,
              .supply = supply,
              .admission = {0, ledger_.now, option.tier, ledger_.tenant.priority, ChargesFor(request)}};
    if (KnownShortage(inquiry) != nullptr || !FindSeats(inquiry, plan)) return RefuseShortage(inquiry);
    return Accept(inquiry, std::move(plan));
  }

  bool Accept(const Inquiry& inquiry, Plan plan) {
    const Option& option = inquiry.option;
    const Supply& supply = inquiry.site.supply;
    if (demand_.exceeded_quota || !plan.victims.empty()) {
      AdmissionRequest request = AdmissionRequest::Of(inquiry);
      request.displaced = [&](const Holding& holding) {
        return std::ranges::count(plan.victims, holding.job, &api::Victim::job) > 0;
      };
      if (auto refusal = CheckAdmission(request)) return Refuse(option, supply, std::move(*refusal));
    }
    const api::CoolDown* cooling = CoolDownOn(supply);
    if (cooling == nullptr || (cooling->growth_only && CountNodesToCome(plan.nodes) == 0)) {
      verdict_.plan = std::move(plan);
      return true;
    }
    if (cooling->until > ledger_.now) {
      KeepEarliest(verdict_.retry_at, cooling->until);
    } else if (!second_try_) {
      second_try_ = std::move(plan);
      findings_before_second_try_ = verdict_.findings.size();
    }
    return Refuse(option, supply, {reason::kScheduleTimeout, CoolsDown{cooling->until}});
  }

  const Ledger& ledger_;
  const Demand& demand_;
  Verdict verdict_;
  std::optional<Plan> second_try_;
  size_t findings_before_second_try_ = 0;
};

}  // namespace

Verdict Place(const Ledger& ledger, const Demand& demand) { return Walk(ledger, demand).Run(); }

bool CouldEverFit(const Ledger& ledger, const Demand& demand) {
  return std::ranges::any_of(demand.options, [&](const Option& option) {
    return std::ranges::any_of(SitesFor(ledger.books, option), [&](const Site& site) {
      Survey survey = SurveySite({ledger, demand, option, site}, Supposing::kEmptied);
      const int64_t on_each = option.devices ? survey.largest_node / option.devices->count : 1;
      for (const Obstacle passing : {Obstacle::kNotReady, Obstacle::kCordoned, Obstacle::kRepartitioning}) {
        survey.workers += survey.obstacles[passing].nodes * on_each;
      }
      return site.growth || survey.workers >= option.workers;
    });
  });
}

const Option& OptionOf(const Demand& demand, int choice) {
  return *std::ranges::find(demand.options, choice, &Option::choice);
}

Footprint FootprintOf(const Books& books, const Demand& demand, const Plan& plan) {
  const Option& option = OptionOf(demand, plan.choice);
  Footprint footprint;
  for (const api::PlannedNode& node : plan.nodes) AddSeats(books, node, option, plan.supply, 1, footprint);
  return footprint;
}

}  // namespace shunter::placement
