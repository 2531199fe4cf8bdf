#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "api/pool.h"
#include "devices/catalogue.h"
#include "devices/offer.h"

namespace shunter::placement {

// The operator's settings for autoscalers.
struct Scaling {
  bool discovered_pools = false;  // Treat them, and requests that match no node, as autoscaled.
  Seconds timeout{900};
};

// The nodes that an autoscaler can add.
struct Growth {
  devices::Offer offer;
  // Both or neither are known.
  std::optional<int64_t> devices_per_node;
  std::optional<int64_t> max_nodes;
  Seconds timeout{};
};

// An AcceleratorPool, read and checked.
struct Pool {
  api::AcceleratorPool object;
  std::optional<double> cost;            // Of a whole device for an hour.
  std::shared_ptr<const Growth> growth;  // Null unless it is autoscaled.
  std::optional<api::FieldError> autoscaling_error;

  int nodes = 0;
  int equipped_nodes = 0;                    // Those that offer an accelerator by now.
  std::map<std::string, int> nodes_lost_to;  // It selects them, but they belong to these other pools.

  const std::string& name() const { return object.meta.name; }
  const api::PoolSpec& spec() const { return object.spec; }
  bool Selects(const api::StringMap& labels) const;
  bool Admits(api::Tier tier) const;
};

Pool ReadPool(api::AcceleratorPool object, const devices::Catalogue& catalogue, Seconds default_timeout);

// Which of two pools gets a node that both select: the narrower selector, then the first name.
bool Outranks(const Pool& pool, const Pool& other);

// What one such device costs for an hour in the pool.
std::optional<double> PriceOf(const Pool& pool, const devices::Offer& offer, const devices::Catalogue& catalogue);

}  // namespace shunter::placement
