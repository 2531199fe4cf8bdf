// Fair share, and the order within a team.
#include <fmt/core.h>

#include <cmath>

#include "placement/queue/order.h"

namespace shunter::placement {

// With no Team it is rounded to whole hours, so that the jobs' own terms decide between namespaces that stand about
// alike. Large weights need it finer.
extern const OrderTerm kByFairShare{
    [](const OrderedJob& job, const ClusterCache& cache) {
      constexpr double kFine = 1e6;
      return int64_t{
          std::llround((cache.teams().empty() ? 1 : kFine) * cache.teams().StandingOf(job.requester.ns).Standing())};
    },
    [](const OrderedJob& job, const ClusterCache& cache) {
      const TeamUse use = cache.teams().StandingOf(job.requester.ns);
      return fmt::format(
          "its {} {} stands at {:.1f} (lower goes first): ({:.1f} device-hours lately + {}h x {:g} devices now) / "
          "weight {}",
          use.team != nullptr ? "team" : "namespace", use.name, use.Standing(), use.recent_hours, kHoursAhead,
          use.devices, use.weight);
    }};

// Settles a tie between teams, which the next term must not do.
extern const OrderTerm kByTeam{[](const OrderedJob& job, const ClusterCache& /*cache*/) {
                                 return static_cast<int64_t>(std::hash<std::string>()(job.requester.team));
                               },
                               [](const OrderedJob& /*job*/, const ClusterCache& /*cache*/) { return std::string(); }};

extern const OrderTerm kByPriorityInTeam{
    [](const OrderedJob& job, const ClusterCache& /*cache*/) { return -int64_t{job.requester.PriorityInTeam()}; },
    [](const OrderedJob& job, const ClusterCache& /*cache*/) {
      const std::optional<int>& own = job.requester.team_priority;
      return own ? fmt::format(
                       "its class gives it priority {} only within its team, since no Team of its own lists that class",
                       *own)
                 : "";
    }};

}  // namespace shunter::placement
