#include "placement/queue/order.h"

#include "placement/registry.h"

namespace shunter::placement {

int64_t ByPriority(const OrderedJob& job, const ClusterCache& /*cache*/) { return -int64_t{job.requester.priority}; }

// It would otherwise lose its nodes the moment they are free.
int64_t ByHold(const OrderedJob& job, const ClusterCache& /*cache*/) { return job.holds_nodes ? 0 : 1; }

int64_t ByDevicesOfNamespace(const OrderedJob& job, const ClusterCache& cache) {
  return cache.DevicesOfNamespace(job.requester.ns);
}

Score ScoreOf(const OrderedJob& job, const ClusterCache& cache) {
  Score score{};
  for (size_t index = 0; OrderTerm * term : OrderTerms()) score[index++] = term(job, cache);
  return score;
}

}  // namespace shunter::placement
