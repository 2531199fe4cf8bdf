#include "placement/preemption/victims.h"

namespace shunter::placement {

bool MayEvict(const Inquiry& inquiry) {
  return inquiry.option.tier == api::Tier::kGuaranteed && inquiry.demand.MayDisplace(inquiry.option) &&
         inquiry.site.stock != nullptr &&
         std::ranges::all_of(OthersAwaitingNodes(inquiry), [](const Holding* other) { return other->tenure.IsSpot(); });
}

bool MayBeEvicted(const Holding& holding, const Inquiry& inquiry) {
  return holding.tenure.IsSpot() && !holding.tenure.stuck && holding.job != inquiry.ledger.job;
}

std::vector<const Holding*> OthersAwaitingNodes(const Inquiry& inquiry) {
  std::vector<const Holding*> others;
  if (!inquiry.site.growth) return others;
  std::ranges::copy_if(inquiry.ledger.books.awaiting(), std::back_inserter(others), [&](const Holding* holding) {
    return holding->tenure.supply == inquiry.site.supply && holding->job != inquiry.ledger.job;
  });
  return others;
}

Tenancy Tenancy::Of(const Holding& holding, const Books& books) {
  const auto is_it = [&](const api::Victim& victim) {
    return victim.job == holding.job && victim.Is(holding.tenure.admission);
  };
  const auto names_it = [&](const Holding* claimant) { return std::ranges::any_of(claimant->tenure.victims, is_it); };
  Tenancy tenancy{&holding, holding.tenure.leaving || std::ranges::any_of(books.ClaimantsOf(holding), names_it)};
  for (const auto& [supply, count] : holding.devices) tenancy.devices += count;
  return tenancy;
}

}  // namespace shunter::placement
