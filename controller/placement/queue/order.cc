#include "placement/queue/order.h"

#include <fmt/core.h>

#include "placement/registry.h"

namespace shunter::placement {

extern const OrderTerm kByPriority{
    [](const OrderedJob& job, const ClusterCache& /*cache*/) { return -int64_t{job.requester.priority}; },
    [](const OrderedJob& job, const ClusterCache& /*cache*/) {
      return fmt::format("its priority is {}", job.requester.priority);
    }};

// It would otherwise lose its nodes the moment they are free. A new leader may find two claims to one hold, and
// then keeps the older job's.
extern const OrderTerm kByHold{
    [](const OrderedJob& job, const ClusterCache& /*cache*/) {
      return job.holds_nodes ? int64_t{job.created.time_since_epoch().count()} : INT64_MAX;
    },
    [](const OrderedJob& job, const ClusterCache& /*cache*/) {
      return std::string(job.holds_nodes ? "it holds nodes, and so is first at that priority" : "");
    }};

Score ScoreOf(const OrderedJob& job, const ClusterCache& cache) {
  Score score{};
  for (size_t index = 0; const OrderTerm* term : OrderTerms()) score[index++] = term->value(job, cache);
  return score;
}

std::vector<std::string> DescribeScore(const OrderedJob& job, const ClusterCache& cache) {
  std::vector<std::string> lines;
  for (const OrderTerm* term : OrderTerms()) lines.push_back(term->describe(job, cache));
  std::erase(lines, "");
  return lines;
}

}  // namespace shunter::placement
