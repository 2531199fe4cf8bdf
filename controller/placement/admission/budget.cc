// A Team's `budget`.
#include <fmt/core.h>

#include "base/text.h"
#include "placement/admission/admission.h"

namespace shunter::placement {
namespace {

struct OverBudget {
  std::string team;
  api::Budget budget;
  Time renewal;

  std::string Describe() const {
    return fmt::format(
        "the team {} has used its {} device-hours for the {}, and may only borrow idle devices (tier Spot or Auto) "
        "until the budget is raised or begins anew at {}",
        team, budget.device_hours, Lower(NameOf(budget.period)), FormatTime(renewal));
  }

  bool operator==(const OverBudget&) const = default;
};

bool IsAnyExhausted(const ClusterCache& cache, const Demand& /*demand*/, const Flavor& flavor) {
  return !cache.teams().exhausted().empty() && flavor != Flavor();
}

std::optional<Refusal> CheckBudget(const AdmissionRequest& request) {
  const Teams& teams = request.cache.teams();
  if (request.tier() == api::Tier::kSpot || !teams.IsExhausted(request.requester.ns) || IsCovered(request))
    return std::nullopt;
  const api::Team& team = *teams.Find(request.requester.ns);
  return Refusal(reason::kBudgetExhausted,
                 OverBudget{team.meta.name, *team.spec.budget, EndOf(team.spec.budget->period, teams.usage().now())});
}

}  // namespace

extern const AdmissionCheck kBudgetCheck{IsAnyExhausted, CheckBudget};

}  // namespace shunter::placement
