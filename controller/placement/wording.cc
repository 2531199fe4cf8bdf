#include "placement/wording.h"

#include <fmt/core.h>

#include <set>

#include "base/text.h"

namespace shunter::placement {
namespace {

std::string DescribeObstacle(Obstacle obstacle, const Hindrance& hindrance, const Option& option) {
  const std::string nodes = Plural(hindrance.nodes, "node");
  switch (obstacle) {
    case Obstacle::kSelector:
      return nodes + " outside the job's node selector or affinity";
    case Obstacle::kMemory:
      return nodes + " below minMemory";
    case Obstacle::kCuda:
      return nodes + " below minCuda or with no CUDA version label";
    case Obstacle::kAbsentResource:
      return fmt::format("{} with no {} at all", nodes, hindrance.detail);
    case Obstacle::kVolume:
      return nodes + " out of reach of the job's volumes";
    case Obstacle::kNotReady:
      return nodes + " not ready";
    case Obstacle::kCordoned:
      return nodes + " cordoned";
    case Obstacle::kRepartitioning:
      return nodes + " changing MIG layout";
    case Obstacle::kTaint:
      return fmt::format("{} with an untolerated taint such as {}", nodes, hindrance.detail);
    case Obstacle::kExcluded:
      return nodes + " avoided after rejecting a worker";
    case Obstacle::kResource:
      return fmt::format("{} short of {}, of which a worker needs {}", nodes, hindrance.detail,
                         api::FormatAmount(hindrance.detail, option.requests.Get(hindrance.detail)));
    case Obstacle::kHeld:
      return nodes + " held for a job that has waited longer";
    case Obstacle::kDevices:
      break;
  }
  return "";
}

std::string DescribeNeed(const Option& option, const Survey& survey) {
  if (survey.eligible == 0) return survey.offering == 0 ? "the cluster has no nodes" : "no node suits the job";
  if (option.devices && (!survey.shares_nodes || option.workers == 1)) {
    return fmt::format("needs {} with {} free, {} {} them", Plural(option.workers, "node"), option.devices->count,
                       survey.workers, survey.workers == 1 ? "has" : "have");
  }
  const std::string each = option.devices ? fmt::format(" with {} free each", option.devices->count) : "";
  return fmt::format("needs room for {}{}, {} fit{}", Plural(option.workers, "worker"), each, survey.workers,
                     survey.workers == 1 ? "s" : "");
}

// For a job that waiting will not help.
std::string Advice(const Option& option, const Survey& survey) {
  if (!option.devices) {
    const auto tainted = survey.obstacles.find(Obstacle::kTaint);
    const bool all_tainted = tainted != survey.obstacles.end() && tainted->second.nodes == survey.eligible;
    return all_tainted ? ", and the job asks for no accelerator: add spec.placement.accelerators, or a toleration" : "";
  }
  if (survey.largest_node == 0 || survey.workers_when_empty >= option.workers) return "";
  if (survey.workers_when_empty == 0) {
    return fmt::format(", and no node has more than {}: lower count, which is for each worker", survey.largest_node);
  }
  return fmt::format(", and even empty the pool holds only {}: lower numNodes, or add nodes",
                     Plural(survey.workers_when_empty, "worker"));
}

}  // namespace

std::string DescribeShortage(const Option& option, const Survey& survey) {
  std::vector<std::string> details;
  if (survey.obstacles.contains(Obstacle::kDevices) && survey.workers == 0 && survey.largest_free_block > 0 &&
      survey.largest_free_block < option.devices->count) {
    details.push_back(fmt::format("the largest free block is {}", survey.largest_free_block));
  }
  for (const auto& [obstacle, hindrance] : survey.obstacles) {
    if (obstacle != Obstacle::kDevices) details.push_back(DescribeObstacle(obstacle, hindrance, option));
  }
  return DescribeNeed(option, survey) + (details.empty() ? "" : fmt::format(" ({})", Join(details, ", "))) +
         Advice(option, survey);
}

std::string DescribeAbsence(const devices::DeviceRequest& request, const Books& books) {
  std::set<std::string> names;
  for (const auto& [supply, nodes] : books.supplies()) names.insert(supply.accelerator);
  const std::vector<std::string> present(names.begin(), names.end());
  const std::string has =
      present.empty() ? "the cluster has no accelerators" : "the cluster has " + Join(present, ", ");
  if (!request.lookalikes) return fmt::format("no node offers it ({})", has);

  std::vector<std::string> known = *request.lookalikes;
  known.insert(known.end(), present.begin(), present.end());
  const std::vector<std::string> likely = Nearest(request.name, known, 3);
  return fmt::format(
      "unknown accelerator type; {}correct it in spec.placement.accelerators or the annotation that stands for it ({})",
      likely.empty() ? "" : fmt::format("if you meant {}, ", Join(likely, " or ")), has);
}

}  // namespace shunter::placement
