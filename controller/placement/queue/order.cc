#include "placement/queue/order.h"

#include "placement/registry.h"

namespace shunter::placement {

int64_t ByPriority(const OrderedJob& job, const Books& /*books*/) { return -int64_t{job.tenant.priority}; }

// It would otherwise lose its nodes the moment they are free.
int64_t ByHold(const OrderedJob& job, const Books& /*books*/) { return job.holds_nodes ? 0 : 1; }

int64_t ByDevicesOfNamespace(const OrderedJob& job, const Books& books) {
  return books.DevicesOfNamespace(job.tenant.ns);
}

Score ScoreOf(const OrderedJob& job, const Books& books) {
  Score score{};
  for (size_t index = 0; OrderTerm * term : OrderTerms()) score[index++] = term(job, books);
  return score;
}

}  // namespace shunter::placement
