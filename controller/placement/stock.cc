#include "placement/stock.h"

#include <algorithm>

namespace shunter::placement {

NodePtr NoNode() {
  static const NodePtr kEmpty = std::make_shared<const api::Node>();
  return kEmpty;
}

bool NodeBook::IsUsable() const {
  return node->readiness == api::Readiness::kReady && !node->cordoned && !repartitioning && !shutting_down &&
         !draining && !gpu_fault;
}

int64_t NodeBook::Idle(std::string_view resource) const {
  return node->allocatable.Get(resource) - foreign.Get(resource) - committed.Get(resource);
}

const devices::Offer* NodeBook::OfferOf(std::string_view accelerator) const {
  const auto found = std::ranges::find(offers, accelerator, &devices::Offer::accelerator);
  return found == offers.end() ? nullptr : &*found;
}

bool NodeBook::Tolerates(const devices::Offer* offer, const api::Taint& taint) const {
  if (taint.effect == "PreferNoSchedule") return true;
  return offer != nullptr && (api::Tolerates(offer->access.tolerations, taint) ||
                              (pool != nullptr && api::Tolerates(pool->spec().tolerations, taint)));
}

Member Member::Of(const NodeBook& book, const devices::Offer& offer) {
  const std::string& resource = offer.access.resource;
  const auto tolerated = [&](const api::Taint& taint) { return book.Tolerates(&offer, taint); };
  return {.book = &book,
          .offer = &offer,
          .devices = book.node->allocatable.Get(resource),
          .free = book.Free(resource),
          .spot = book.spot.Get(resource),
          .foreign = book.foreign.Get(resource),
          .overdrawn = std::max<int64_t>(0, -book.Idle(resource)),
          .usable = book.IsUsable(),
          .open = book.IsUsable() && std::ranges::all_of(book.node->taints, tolerated)};
}

void Stock::Set(std::string_view node, const Member& member) {
  const auto [entry, added] = members_.try_emplace(node);
  added ? AddTo(resources_, member.offer->access.resource, 1) : Count(node, entry->second, -1);
  entry->second = member;
  Count(node, entry->second, 1);
}

void Stock::Erase(std::string_view node) {
  const auto entry = members_.find(node);
  if (entry == members_.end()) return;
  Count(node, entry->second, -1);
  AddTo(resources_, entry->second.offer->access.resource, -1);
  members_.erase(entry);
}

void Stock::Count(std::string_view node, const Member& member, int sign) {
  overdrawn_ += sign * member.overdrawn;
  if (!member.usable) return;
  usable_ += sign * member.devices;
  foreign_ += sign * std::min(member.foreign, member.devices);
  spot_ += sign * member.spot;
  if (member.free + member.spot > 0) AddTo(nodes_by_free_or_spot_, member.free + member.spot, sign);
  if (member.free <= 0) return;
  auto& nodes = by_free_[member.free];
  if (sign > 0) {
    nodes.emplace(node, &member);
  } else if (nodes.erase(node) > 0 && nodes.empty()) {
    by_free_.erase(member.free);
  }
}

int64_t Stock::MostWorkers(int64_t count, bool evicting) const {
  int64_t workers = 0;
  if (evicting) {
    for (const auto& [devices, nodes] : nodes_by_free_or_spot_) workers += devices / count * nodes;
  } else {
    for (const auto& [devices, nodes] : by_free_) workers += devices / count * std::ssize(nodes);
  }
  return workers;
}

int64_t Stock::Promisable() const {
  constexpr int64_t kUnlimited = int64_t{1} << 48;
  if (!growth) return usable_;
  return growth->max_nodes ? std::max(usable_, *growth->max_nodes * *growth->devices_per_node) : kUnlimited;
}

}  // namespace shunter::placement
