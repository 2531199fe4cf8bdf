#include "placement/totals.h"

#include <algorithm>

namespace shunter::placement {

std::map<Supply, Totals> TotalsBySupply(const Books& books) {
  std::map<Supply, Totals> all;
  for (const auto& [name, book] : books.nodes()) {
    for (const devices::Offer& offer : book->offers) {
      const std::string& resource = offer.access.resource;
      const int64_t committed = book->committed.Get(resource);
      const int64_t foreign = book->foreign.Get(resource);
      const int64_t free = book->IsUsable() ? std::max<int64_t>(0, book->Free(resource)) : 0;
      const int64_t installed = std::max(book->node->capacity.Get(resource), book->node->allocatable.Get(resource));
      Totals& totals = all[SupplyOf(offer)];
      totals.free += free;
      totals.committed += committed;
      totals.foreign += foreign;
      totals.unavailable += std::max<int64_t>(0, installed - free - committed - foreign);
      totals.largest_free_block = std::max(totals.largest_free_block, free);
    }
  }
  return all;
}

}  // namespace shunter::placement
