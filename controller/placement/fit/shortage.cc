#include "placement/fit/shortage.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "placement/fit/seating.h"

namespace shunter::placement {
namespace {

std::string DescribeObstacle(Obstacle obstacle, const BlockedNodes& blocked, const Option& option,
                             const std::string& nodes) {
  switch (obstacle) {
    case Obstacle::kSelector:
      return nodes + " outside the job's node selector or affinity";
    case Obstacle::kMemory:
      return nodes + " below minMemory";
    case Obstacle::kCuda:
      return nodes + " below minCuda or with no CUDA version label";
    case Obstacle::kShape:
      return fmt::format("{} not part of a {} slice with {} on each node", nodes, option.devices->topology,
                         Plural(option.devices->count, "chip"));
    case Obstacle::kNoDomain:
      return fmt::format("{} without the label {}", nodes, blocked.detail);
    case Obstacle::kPodAffinity:
      return nodes +
             " ruled out by the job's pod affinity, anti-affinity or topology spread, or by another pod's use of its "
             "claim";
    case Obstacle::kShuttingDown:
      return nodes + " about to shut down";
    case Obstacle::kGpuFault:
      return nodes + " with a GPU fault";
    case Obstacle::kAbsentResource:
      return fmt::format("{} with no {} at all", nodes, blocked.detail);
    case Obstacle::kVolume:
      return nodes + " out of reach of the job's volumes";
    case Obstacle::kNotReady:
      return nodes + " not ready";
    case Obstacle::kCordoned:
      return nodes + " cordoned";
    case Obstacle::kMaintenance:
      return nodes + " in maintenance";
    case Obstacle::kMaintenanceDue:
      return fmt::format(
          "{} due for maintenance at {}, and so only for Spot, or a time limit and grace period that end before then",
          nodes, blocked.detail);
    case Obstacle::kRepartitioning:
      return nodes + " changing MIG layout";
    case Obstacle::kTaint:
      return fmt::format("{} with an untolerated taint such as {}", nodes, blocked.detail);
    case Obstacle::kExcluded:
      return nodes + " avoided after rejecting or failing a worker";
    case Obstacle::kSameDomain:
      return fmt::format("{} in a {} that another worker takes, which its anti-affinity forbids", nodes,
                         blocked.detail);
    case Obstacle::kClaimQuota:
      return fmt::format("{} whose devices need claims, for which {} has too little left", nodes, blocked.detail);
    case Obstacle::kResource:
      return fmt::format("{} short of {}, of which a worker needs {}", nodes, blocked.detail,
                         api::FormatAmount(blocked.detail, option.requests.Get(blocked.detail)));
    case Obstacle::kHeld:
      return nodes + " held for a job that has waited longer";
    case Obstacle::kDevices:
      break;
  }
  return "";
}

std::string DescribeNeed(const Shortage& shortage) {
  const Option& option = shortage.option;
  const NodeCounts& filtered = shortage.nodes;
  const int64_t fitting = shortage.fitting;
  if (filtered.eligible == 0 && !shortage.growth) {
    return filtered.offering == 0 ? "the cluster has no nodes" : "no node suits the job";
  }
  const std::string together = option.together_by.empty() ? "" : " in one " + Join(option.together_by, " and one ");
  if (option.devices && (!filtered.shares_nodes || option.workers == 1)) {
    return fmt::format("needs {} with {} free{}, {} {} them", Plural(option.workers, "node"), option.devices->count,
                       together, fitting, fitting == 1 ? "has" : "have");
  }
  const std::string each = option.devices ? fmt::format(" with {} free each", option.devices->count) : "";
  return fmt::format("needs room for {}{}{}, {} fit{}", Plural(option.workers, "worker"), each, together, fitting,
                     fitting == 1 ? "s" : "");
}

std::string DescribeGrowth(const Shortage::NoGrowth& growth, const Option& option) {
  const std::optional<Obstacle>& obstacle = growth.obstacle;
  if (obstacle == Obstacle::kDevices) {
    return fmt::format(", and new nodes have only {}: lower count, which is for each worker", growth.devices_per_node);
  }
  if (obstacle == Obstacle::kNoDomain) return ", and segments take only nodes that are there";
  if (obstacle == Obstacle::kCuda) return ", and the CUDA version of new nodes is unknown: remove minCuda to have them";
  if (obstacle)
    return ", and an autoscaler would not help: " + DescribeObstacle(*obstacle, {}, option, "new nodes are");
  if (const auto& until = growth.out_of_stock_until)
    return ", and the cloud is out of stock, so no new node is asked for until " + FormatTime(WholeSeconds(*until));
  return fmt::format(", and under the pool's maxNodes ({}) new nodes can take {}", growth.max_nodes,
                     Plural(growth.workers, "more worker"));
}

std::string WhyNoEviction(const Shortage::NoEviction& facts) {
  if (!facts.pending_claim.empty())
    return fmt::format("it evicts no Spot job until the claim {} is bound", facts.pending_claim);
  if (facts.failed_to_start) return "its workers did not start, so it evicts no Spot job until it is edited";
  if (!facts.evicts_from && facts.min_run > Seconds())
    return fmt::format(
        "the pool protects each job for its first {} (minRunSeconds), and evicting older ones would not make room",
        FormatDuration(facts.min_run));
  if (!facts.evicts_from) return "evicting Spot jobs would not make room";
  return "its pods were refused, were not scheduled or did not start, so it evicts no Spot job until it is edited or "
         "until " +
         FormatTime(*facts.evicts_from);
}

// For a job that waiting will not help.
std::string Advice(const Option& option, const NodeCounts& filtered) {
  if (!filtered.always_short_of.empty()) {
    return fmt::format(", and no node has the {} of {} that a worker needs: ask for less",
                       api::FormatAmount(filtered.always_short_of, option.requests.Get(filtered.always_short_of)),
                       filtered.always_short_of);
  }
  if (!option.devices) {
    const auto tainted = filtered.obstacles.find(Obstacle::kTaint);
    const bool all_tainted = tainted != filtered.obstacles.end() && tainted->second.nodes == filtered.eligible;
    return all_tainted ? ", and the job asks for no accelerator: add spec.placement.accelerators, or a toleration" : "";
  }
  if (filtered.largest_node == 0 || filtered.workers_when_empty >= option.workers) return "";
  const bool picky = filtered.eligible < filtered.offering;
  if (filtered.workers_when_empty == 0) {
    return fmt::format(", and no node {}has more than {}: lower count, which is for each worker",
                       picky ? "that suits it " : "", filtered.largest_node);
  }
  return fmt::format(", and even empty {} only {}: ask for fewer workers, or add nodes",
                     picky ? "the nodes that suit it hold" : "the pool holds",
                     Plural(filtered.workers_when_empty, "worker"));
}

}  // namespace

Shortage Shortage::Of(const FitRequest& fit, const FilterResult& filtered) {
  const auto& [view, demand, option, node_group] = std::tie(fit.view, fit.demand, fit.option, fit.node_group);
  Shortage shortage{option, filtered, 0, demand.single_node_claim, demand.one_per_node};
  for (const Domain& domain : SplitIntoDomains(filtered.candidates, fit))
    shortage.fitting = std::max(shortage.fitting, domain.workers);
  // These change with every job that comes and goes, and each change would have the waiting jobs stepped.
  shortage.nodes.workers = 0;
  const bool full = shortage.nodes.obstacles.erase(Obstacle::kDevices) > 0 && filtered.workers == 0;
  if (!full || filtered.largest_free_block >= option.devices->count) shortage.nodes.largest_free_block = 0;
  const Seconds min_run(node_group.pool() != nullptr ? node_group.pool()->spec().min_run_seconds : 0);
  const bool has_spot = node_group.flavor_info != nullptr && node_group.flavor_info->spot() > 0;
  if (option.tier == api::Tier::kGuaranteed && (has_spot || (fit.view.requester.preempts && min_run > Seconds())))
    shortage.eviction = {demand.pending_claim, demand.failed_to_start, demand.evicts_from, min_run};
  if (!node_group.growth) return shortage;
  const auto dry = demand.out_of_stock.find(node_group.flavor);
  shortage.growth = {ObstacleToGrowth(fit),
                     dry == demand.out_of_stock.end() ? std::nullopt : std::optional(dry->second),
                     node_group.growth->devices_per_node.value_or(0), node_group.growth->max_nodes.value_or(0),
                     std::max<int64_t>(SeatsToCome(fit), 0)};
  return shortage;
}

std::string Shortage::Describe() const {
  std::vector<std::string> details;
  if (nodes.largest_free_block > 0)
    details.push_back(fmt::format("the largest free block is {}", nodes.largest_free_block));
  for (const auto& [obstacle, blocked] : nodes.obstacles)
    details.push_back(DescribeObstacle(obstacle, blocked, option, Plural(blocked.nodes, "node")));
  if (!single_node_claim.empty() && option.workers > 1) {
    details.push_back(fmt::format(
        "the claim {} is ReadWriteOnce, so the workers must share a node; for several nodes, use ReadWriteMany",
        single_node_claim));
  } else if (one_per_node && option.workers > 1) {
    details.emplace_back("host ports or anti-affinity allow one worker on a node");
  }
  for (const auto& [label, size] : option.topology.segments)
    details.push_back(fmt::format("only whole segments count, of {} in one {}", Plural(size, "worker"), label));
  if (eviction) details.push_back(WhyNoEviction(*eviction));
  return DescribeNeed(*this) + (details.empty() ? "" : fmt::format(" ({})", Join(details, ", "))) +
         (growth ? DescribeGrowth(*growth, option) : Advice(option, nodes));
}

}  // namespace shunter::placement
