#pragma once

#include <cstdint>
#include <map>

#include "placement/books.h"

namespace shunter::placement {

// The devices of one supply. Those in use on an unusable node stay in the capacity until they are released.
struct Totals {
  int64_t free = 0;
  int64_t committed = 0;
  int64_t foreign = 0;
  int64_t unavailable = 0;  // Unhealthy, or idle on a node that takes no work.
  int64_t largest_free_block = 0;

  int64_t capacity() const { return free + committed + foreign; }
  bool operator==(const Totals&) const = default;
};

std::map<Supply, Totals> TotalsBySupply(const Books& books);

}  // namespace shunter::placement
