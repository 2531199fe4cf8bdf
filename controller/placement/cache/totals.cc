#include "placement/cache/totals.h"

#include <algorithm>

namespace shunter::placement {
namespace {

void AddNode(const Member& member, Totals& totals) {
  const NodeBook& book = *member.book;
  const std::string& resource = member.offer->access.resource;
  // A claim counts as its victims leave.
  const int64_t claimed = std::clamp<int64_t>(book.Idle(resource), 0, book.claimed.Get(resource));
  const int64_t committed = book.committed.Get(resource) + claimed;
  const int64_t free = member.usable ? std::max<int64_t>(0, member.free) : 0;
  const int64_t installed = std::max(book.node->capacity.Get(resource), member.devices);
  totals.free += free;
  totals.committed += committed;
  totals.spot += member.spot;
  totals.foreign += member.foreign;
  totals.unavailable += std::max<int64_t>(0, installed - free - committed - member.foreign);
  totals.largest_free_block = std::max(totals.largest_free_block, free);
}

}  // namespace

std::map<Supply, Totals> TotalsBySupply(const Books& books, Time now) {
  std::map<Supply, Totals> all;
  for (const auto& [supply, stock] : books.stocks()) {
    Totals& totals = all[supply];
    for (const auto& [name, member] : stock.members()) AddNode(member, totals);
    totals.awaited = books.Awaited(supply);
  }
  for (const auto& [name, promise] : books.forward().promises()) {
    const auto totals = all.find(promise.supply);
    if (totals == all.end() || !promise.honoured_since || promise.end() <= now) continue;
    (promise.IsActive(now) ? totals->second.reserved : totals->second.upcoming) += promise.kept();
    totals->second.reserved_missing += promise.missing;
    if (promise.IsActive(now)) totals->second.reserved_used += books.forward().Used(promise);
  }
  return all;
}

}  // namespace shunter::placement
