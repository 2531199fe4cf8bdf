#pragma once

#include <array>
#include <string>
#include <vector>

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

struct OrderTerm {
  // The lower goes first. Of jobs with one demand and one requester only the oldest is ever compared, so a term must
  // not favour a newer one. A grant to one job may raise the value of another, and must not lower it.
  int64_t (*value)(const OrderedJob& job, const ClusterCache& cache);
  // A line for `shunter explain`, or empty text.
  std::string (*describe)(const OrderedJob& job, const ClusterCache& cache);
};

// The value of each term in registry.cc.
using Score = std::array<int64_t, 8>;
Score ScoreOf(const OrderedJob& job, const ClusterCache& cache);
std::vector<std::string> DescribeScore(const OrderedJob& job, const ClusterCache& cache);

}  // namespace shunter::placement
