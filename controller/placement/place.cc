#include "placement/place.h"

#include <fmt/core.h>

#include <algorithm>

#include "placement/wording.h"

namespace shunter::placement {
namespace {

// What the plan would add under one of a ResourceQuota's keys, in the unit of api::Resources.
int64_t QuotaNeed(std::string_view key, const Option& option, const api::Resources& requests) {
  constexpr std::string_view kRequests = "requests.";
  constexpr std::string_view kLimits = "limits.";
  if (key == "count/pods") return option.workers;
  if (!key.starts_with(kLimits)) return requests.Get(key.starts_with(kRequests) ? key.substr(kRequests.size()) : key);
  api::Resources limits;
  limits.Add(option.limits, option.workers);
  return limits.Get(key.substr(kLimits.size()));
}

class Walk {
 public:
  Walk(const Ledger& ledger, const Demand& demand) : ledger_(ledger), demand_(demand) {}

  Verdict Run() && {
    for (const api::AvoidedNode& node : demand_.avoided_nodes) KeepEarliest(verdict_.retry_at, node.until);
    for (const Option& option : demand_.options) {
      if (option.opens_at) {
        Refuse(option, {}, Refusal::kHoldingOut,
               fmt::format("opens at {} (waitSeconds)", FormatTime(WholeSeconds(*option.opens_at))));
        KeepEarliest(verdict_.retry_at, option.opens_at);
      } else if (TryOption(option)) {
        return std::move(verdict_);
      }
    }
    if (second_try_) {
      verdict_.plan = std::move(second_try_);
      verdict_.findings.resize(findings_before_second_try_);
    }
    return std::move(verdict_);
  }

 private:
  // Always false, for the checks below to return.
  bool Refuse(const Option& option, const Supply& supply, Refusal refusal, std::string_view text) {
    std::string subject = option.devices ? option.devices->name + ": " : "";
    if (!supply.accelerator.empty()) subject = supply.accelerator + ": ";
    verdict_.findings.push_back({option.choice, supply, refusal, subject + std::string(text)});
    return false;
  }

  bool TryOption(const Option& option) {
    bool offered = false;
    bool whole_gpus_suit = false;
    for (const Site& site : SitesFor(ledger_.books, option)) {
      // A plain GPU request means whole GPUs, unless slices or shares are all that the job can reach.
      const bool whole = site.kind == devices::DeviceKind::kWholeGpu;
      if (whole_gpus_suit && !whole) break;
      Survey survey = SurveySite(ledger_, demand_, option, site);
      if (option.devices && survey.offering == 0) continue;
      offered = true;
      whole_gpus_suit = whole_gpus_suit || (whole && survey.eligible > 0);
      if (TrySite(option, site.supply, std::move(survey))) return true;
    }
    if (offered) return false;
    return Refuse(option, {}, option.devices->lookalikes ? Refusal::kUnknownAccelerator : Refusal::kNoMatchingNodes,
                  DescribeAbsence(*option.devices, ledger_.books));
  }

  bool TrySite(const Option& option, const Supply& supply, Survey survey) {
    if (survey.workers < option.workers) {
      Refusal refusal = survey.eligible == 0 ? Refusal::kNoMatchingNodes : Refusal::kInsufficientCapacity;
      if (survey.obstacles.contains(Obstacle::kExcluded)) refusal = Refusal::kKubeletRejected;
      return Refuse(option, supply, refusal, DescribeShortage(option, survey));
    }
    Plan plan{option.choice, supply, Pack(std::move(survey), option.workers)};
    if (const auto key = ExhaustedQuota(option, plan)) {
      return Refuse(option, supply, Refusal::kQuotaExceeded,
                    fmt::format("the namespace's quota has too little {} left", *key));
    }
    const auto cooling = std::ranges::find_if(
        demand_.cool_downs, [&](const api::CoolDown& cool_down) { return SupplyOf(cool_down) == supply; });
    if (cooling == demand_.cool_downs.end()) {
      verdict_.plan = std::move(plan);
      return true;
    }
    if (cooling->until > ledger_.now) {
      KeepEarliest(verdict_.retry_at, cooling->until);
    } else if (!second_try_) {
      second_try_ = std::move(plan);
      findings_before_second_try_ = verdict_.findings.size();
    }
    return Refuse(option, supply, Refusal::kScheduleTimeout,
                  fmt::format("workers were not scheduled in time, so it cools down until {}",
                              FormatTime(WholeSeconds(cooling->until))));
  }

  std::optional<std::string> ExhaustedQuota(const Option& option, const Plan& plan) const {
    if (!demand_.quota_room) return std::nullopt;
    api::Resources requests;
    for (const auto& [node, amounts] : FootprintOf(ledger_.books, demand_, plan)) requests.Add(amounts);
    for (const auto& [key, room] : *demand_.quota_room) {
      const bool in_thousandths = key == api::kCpu || key.ends_with(".cpu");
      if (QuotaNeed(key, option, requests) > (in_thousandths ? room.milli() : room.RoundedUp())) return key;
    }
    return std::nullopt;
  }

  const Ledger& ledger_;
  const Demand& demand_;
  Verdict verdict_;
  std::optional<Plan> second_try_;
  size_t findings_before_second_try_ = 0;
};

}  // namespace

Verdict Place(const Ledger& ledger, const Demand& demand) { return Walk(ledger, demand).Run(); }

const Option& OptionOf(const Demand& demand, int choice) {
  return *std::ranges::find(demand.options, choice, &Option::choice);
}

NodeAmounts FootprintOf(const Books& books, const Demand& demand, const Plan& plan) {
  const Option& option = OptionOf(demand, plan.choice);
  NodeAmounts amounts;
  for (const std::string& node : plan.nodes) amounts[node].Add(FootprintOn(*books.Find(node), option, plan.supply));
  return amounts;
}

}  // namespace shunter::placement
