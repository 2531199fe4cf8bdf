#pragma once

#include <array>

#include "placement/cache/cluster_cache.h"
#include "placement/demand.h"

// The order in which waiting jobs are tried.
namespace shunter::placement {

struct OrderedJob {
  const Requester& requester;
  const Demand& demand;
  Time created;
  bool holds_nodes = false;
};

// The lower value goes first. Of jobs with one demand and one requester only the oldest is ever compared, so a term
// must not favour a newer one. A grant to one job may raise the value of another, and must not lower it.
using OrderTerm = int64_t(const OrderedJob& job, const ClusterCache& cache);

// The value of each term in registry.cc.
using Score = std::array<int64_t, 6>;
Score ScoreOf(const OrderedJob& job, const ClusterCache& cache);

}  // namespace shunter::placement
