#pragma once

#include <optional>
#include <string>

#include "placement/fit/fit.h"

namespace shunter::placement {

// Why a gang does not fit a set of nodes.
struct Shortage {
  // What keeps a Guaranteed job from evicting the Spot jobs there. As in Demand.
  struct NoEviction {
    std::string pending_claim;
    bool failed_to_start = false;
    std::optional<Time> evicts_from;
    Seconds min_run{};  // The pool's.

    bool operator==(const NoEviction&) const = default;
  };

  // What keeps the autoscaler from helping.
  struct NoGrowth {
    std::optional<Obstacle> obstacle;
    std::optional<Time> out_of_stock_until;
    int64_t devices_per_node = 0;
    int64_t max_nodes = 0;
    int64_t workers = 0;  // That new nodes could take.

    bool operator==(const NoGrowth&) const = default;
  };

  Option option;
  NodeCounts nodes;     // Its largest free block is set only where that is the cause.
  int64_t fitting = 0;  // Workers, in the roomiest domain.
  std::string single_node_claim;
  bool one_per_node = false;
  std::optional<NoEviction> eviction;
  std::optional<NoGrowth> growth;

  static Shortage Of(const FitRequest& fit, const FilterResult& filtered);
  // Such as "needs 4 nodes with 8 free, 3 have them (1 node cordoned)".
  std::string Describe() const;
  bool operator==(const Shortage&) const = default;
};

}  // namespace shunter::placement
