#include "lifecycle/start/seats.h"

#include "placement/fit/access.h"

namespace shunter::lifecycle {

SeatPlan::SeatPlan(const placement::Books& books, const placement::Option& option, const placement::Supply& supply,
                   std::span<const api::PlannedNode> nodes, api::Tier tier, bool pinned)
    : books_(books),
      option_(option),
      site_(placement::FindSite(books, option, supply).value()),
      nodes_(nodes),
      tier_(tier),
      pinned_(pinned),
      open_domain_(placement::CountNodesToCome(nodes) > 0) {}

render::Seat SeatPlan::SeatOf(int rank) const {
  const api::PlannedNode& node = nodes_[static_cast<size_t>(rank)];
  const bool pinned = pinned_ && node;
  render::Seat seat{.pod = {rank},
                    .access = placement::AccessFor(books_, option_, site_, node, pinned, open_domain_),
                    .pinned_node = pinned ? *node : "",
                    .tier = tier_};
  if (const placement::Pool* pool = site_.pool()) seat.annotations = pool->spec().pod_annotations;
  if (open_domain_) seat.together_by = placement::OpenDomainLabels(option_, site_);
  return seat;
}

}  // namespace shunter::lifecycle
