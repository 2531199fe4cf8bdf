#include "placement/queue/pending.h"

#include <algorithm>

#include "placement/place.h"

namespace shunter::placement {

void AddPending(const Demand& demand, const Verdict& verdict, std::map<Supply, int64_t>& pending) {
  const auto wanted = std::ranges::find_if(verdict.findings, [](const Finding& finding) {
    return !finding.supply.pool.empty() && finding.reason() != reason::kNoMatchingNodes &&
           finding.reason() != reason::kTierNotAllowed;
  });
  if (wanted == verdict.findings.end()) return;
  const Option& option = OptionOf(demand, wanted->choice);
  pending[wanted->supply] += option.TotalDevices();
}

}  // namespace shunter::placement
