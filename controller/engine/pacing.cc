#include "engine/pacing.h"

#include <algorithm>

namespace shunter::engine {
namespace {

// A pass looks at every worker, and each worker brings events, so without a pause a start would cost the square of the
// gang's size.
constexpr int64_t kLargeGang = 32;
constexpr std::chrono::microseconds kPauseForEachWorker{400};
// A restart in place takes less time than that pause would.
constexpr std::chrono::microseconds kPauseForEachAgent{100};

constexpr Duration kLeastInterval = Seconds(1);
// One change to a pool must not rewrite thousands of messages at once.
constexpr Duration kIntervalForEachWaitingJob{50};
// Counts of ready workers are soon outdated, and compete with the pods for the API server.
constexpr Duration kIntervalForEachStartingJob{250};
// The status of a large gang lists its seats, and costs the API server as much more.
constexpr Duration kIntervalForEachWorker{2};
// However many jobs report, and however often, that costs the API server at most ten writes a second.
constexpr Duration kProgressInterval = Seconds(30);
constexpr Duration kIntervalForEachReportingJob{100};
// A wave may pass before the interval does, so a starting job asks again.
constexpr Duration kRecheckOfAStart = Seconds(10);

}  // namespace

std::chrono::microseconds PauseBetweenPasses(int64_t workers, bool linked) {
  if (workers < kLargeGang) return {};
  return (linked ? kPauseForEachAgent : kPauseForEachWorker) * workers;
}

Duration CosmeticDelay(const Crowd& crowd, Duration since_last_write) {
  const Duration interval =
      std::max({kLeastInterval, kIntervalForEachWaitingJob * crowd.waiting_jobs,
                kIntervalForEachStartingJob * crowd.starting_jobs, kIntervalForEachWorker * crowd.workers});
  const Duration left = std::max(interval - since_last_write, Duration::zero());
  return crowd.starting_jobs > 0 ? std::min(left, kRecheckOfAStart) : left;
}

Duration ProgressDelay(int64_t placed_jobs, bool first, Duration since_last_write) {
  return std::max(first ? kLeastInterval : kProgressInterval, kIntervalForEachReportingJob * placed_jobs) -
         since_last_write;
}

Duration RewordingDelay(int64_t waiting_jobs) {
  return std::max<Duration>(std::chrono::minutes(5), Seconds(waiting_jobs));
}

}  // namespace shunter::engine
