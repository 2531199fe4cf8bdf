#include "placement/queue/pending.h"

#include <algorithm>

#include "placement/place.h"

namespace shunter::placement {

void AddPending(const Demand& demand, const Verdict& verdict, std::map<Flavor, int64_t>& pending) {
  const auto wanted = std::ranges::find_if(verdict.rejections, [](const Rejection& rejection) {
    return !rejection.flavor.pool.empty() && rejection.reason() != reason::kNoMatchingNodes &&
           rejection.reason() != reason::kTierNotAllowed;
  });
  if (wanted == verdict.rejections.end()) return;
  const Option& option = OptionOf(demand, wanted->choice);
  pending[wanted->flavor] += option.TotalDevices();
}

}  // namespace shunter::placement
