#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "placement/cache/books.h"
#include "placement/demand.h"

namespace shunter::placement {

// The nodes that one attempt may span: a supply's, or all of them for a job with no devices.
struct Site {
  Supply supply;
  const Stock* stock = nullptr;  // Null for a job with no devices, and where there are only nodes to come.
  std::shared_ptr<const Growth> growth;
  devices::DeviceKind kind = devices::DeviceKind::kOther;

  const Pool* pool() const { return stock != nullptr ? stock->pool : nullptr; }
};

// The sites that have the option's devices, in the order to try them: the job's, else the cheapest first.
std::vector<Site> SitesFor(const Books& books, const Option& option);
std::optional<Site> FindSite(const Books& books, const Option& option, const Supply& supply);

// All of the site's devices that the gang takes, those of its sidecars too.
int64_t DevicesOn(const Option& option, const Site& site);

// How many of the option's workers the site's autoscaler could still make room for. Negative while jobs await nodes
// that have already come.
int64_t WorkersToCome(const Books& books, const Option& option, const Site& site, int64_t own_awaited = 0);

// False only if the gang cannot fit there now, even by eviction. It looks at no node.
bool MayFit(const Books& books, const Option& option, const Site& site);

}  // namespace shunter::placement
