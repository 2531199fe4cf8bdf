// Older jobs go first, but a long one counts as younger and a gang as older. Both shifts are bounded, so nobody
// starves.
#include <fmt/core.h>

#include <algorithm>

#include "placement/queue/order.h"

namespace shunter::placement {
namespace {

// A longer limit, or none, counts as this.
constexpr Duration kLongestCounted = std::chrono::days(3);
// A gang needs several nodes at once, which come free less often. Without a limit they drain for it, which costs the
// other jobs more.
constexpr Duration kHeadStartOfGangs = std::chrono::hours(18);
constexpr Duration kHeadStartWithoutLimit = std::chrono::hours(12);

// Under its longest choice, or a short first one would buy a place for the others. So would a long grace period.
Duration CountedLength(const OrderedJob& job) {
  const Duration long_grace = std::max(job.requester.grace - api::kDefaultGrace, Seconds());
  Duration longest{};
  for (const Option& option : job.demand.options) {
    const Duration* left = FindIn(job.requester.time_left, option.choice);
    longest = std::max(longest, left != nullptr ? *left + long_grace : kLongestCounted);
  }
  return std::min(longest, kLongestCounted);
}

// Two small workers that would fit one node are no gang.
bool NeedsSeveralNodes(const OrderedJob& job, const ClusterCache& cache) {
  return std::ranges::all_of(job.demand.options, [&](const Option& option) {
    const auto could_hold_it = [&](const auto& entry) {
      return entry.second.LargestNode() >= option.TotalDevices() && IsRequested(*option.devices, entry.second.sample);
    };
    return option.workers > 1 && option.devices && std::ranges::none_of(cache.flavor_infos(), could_hold_it);
  });
}

Duration HeadStart(const OrderedJob& job, const ClusterCache& cache) {
  if (!NeedsSeveralNodes(job, cache)) return {};
  return job.requester.time_left.empty() ? kHeadStartWithoutLimit : kHeadStartOfGangs;
}

Time CountedSubmission(const OrderedJob& job, const ClusterCache& cache) {
  return job.created + CountedLength(job) / 2 - HeadStart(job, cache);
}

std::string DescribeSubmission(const OrderedJob& job, const ClusterCache& cache) {
  const Duration head_start = HeadStart(job, cache);
  return fmt::format("it counts as submitted at {} (earlier goes first): {} + {} for {}{}",
                     FormatTime(WholeSeconds(CountedSubmission(job, cache))), FormatTime(WholeSeconds(job.created)),
                     FormatDuration(CountedLength(job) / 2),
                     job.requester.time_left.empty() ? "having no time limit in force" : "its time limit",
                     head_start > Duration() ? " - " + FormatDuration(head_start) + " for needing several nodes" : "");
}

}  // namespace

extern const OrderTerm kByTime{[](const OrderedJob& job, const ClusterCache& cache) {
                                 return int64_t{CountedSubmission(job, cache).time_since_epoch().count()};
                               },
                               DescribeSubmission};

}  // namespace shunter::placement
