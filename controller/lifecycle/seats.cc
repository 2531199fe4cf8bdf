#include "lifecycle/seats.h"

#include <algorithm>

#include "placement/access.h"

namespace shunter::lifecycle {

SeatPlan::SeatPlan(const placement::Books& books, const placement::Option& option, const placement::Supply& supply,
                   std::span<const std::string> nodes, api::Tier tier, bool pinned)
    : books_(books),
      option_(option),
      site_(placement::FindSite(books, option, supply).value()),
      nodes_(nodes),
      tier_(tier),
      pinned_(pinned),
      open_domain_(placement::CountNodesToCome(nodes) > 0) {
  constexpr size_t kMaxShunned = 64;
  if (site_.stock == nullptr || (pinned && !open_domain_)) return;
  for (const auto& [name, member] : site_.stock->members()) {
    if (member.book->gpu_fault && faulty_nodes_.size() < kMaxShunned) faulty_nodes_.emplace_back(name);
  }
}

render::Seat SeatPlan::SeatOf(int rank) const {
  const std::string& node = nodes_[static_cast<size_t>(rank)];
  const bool pinned = pinned_ && node != placement::kNodeToCome;
  render::Seat seat{.rank = rank,
                    .access = placement::AccessFor(books_, option_, site_, node, pinned, open_domain_),
                    .pinned_node = pinned ? node : "",
                    .tier = tier_};
  if (const placement::Pool* pool = site_.pool()) seat.annotations = pool->spec().pod_annotations;
  if (open_domain_) seat.together_by = placement::OpenDomainLabels(option_, site_);
  if (!pinned) seat.shunned_nodes = faulty_nodes_;
  return seat;
}

}  // namespace shunter::lifecycle
