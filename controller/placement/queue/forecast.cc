// When waiting jobs will start. A second queue is served on a copy of the cache, and each job there runs to its limit.
// So a forecast knows every rule that the real queue does.

#include <algorithm>
#include <ranges>

#include "placement/queue/queue.h"

namespace shunter::placement {
namespace {

constexpr size_t kEstimatedJobs = 50;
// Jobs further back can still pass those, by backfill or in their team's turn.
constexpr size_t kRivalsOfTeam = 100;
constexpr size_t kRivals = 500;

// With more jobs than this, several end in each round. The estimates are then a little late, and much cheaper.
constexpr size_t kRounds = 500;

// A forecast takes time for each node and job.
constexpr Duration kLeastForecastInterval = Seconds(1);
constexpr Duration kForecastIntervalPerObject{4};

// Without ends, only a reservation's start or end, a new budget and the end of a `minRunSeconds` can be foreseen.
bool IsForeseeable(const ClusterCache& cache) {
  const auto protects = [](const auto& pool) { return pool.second.spec().min_run_seconds > 0; };
  return cache.HasEnds() || cache.HasExpectedEnds() || cache.timeline().next_change() ||
         !cache.teams().exhausted().empty() || std::ranges::any_of(cache.pools(), protects);
}

// The jobs of a copied cache, which end when they must, or sooner if they have said so.
class Future {
 public:
  Future(std::unique_ptr<ClusterCache> cache, Time now) : cache_(std::move(cache)) {
    std::vector<std::string> jobs;
    for (const auto& [job, allocation] : cache_->allocations()) {
      jobs.push_back(job);
      const std::optional<Time>& expected = allocation.terms.expected_end;
      if (expected > now && expected < allocation.terms.FreeBy()) ends_.emplace(*expected, job);
    }
    for (const std::string& job : jobs) Follow(job);
  }

  ClusterCache& cache() { return *cache_; }
  std::optional<Time> NextEnd() const {
    std::optional<Time> next;
    for (const auto* times : {&ends_, &protections_}) {
      if (!times->empty())
        KeepEarliest(next, std::next(times->begin(), static_cast<std::ptrdiff_t>(times->size() / kRounds))->first);
    }
    return next;
  }

  // Its victims go at once, since its end allows for their grace.
  void Follow(const std::string& job) {
    const Allocation* allocation = cache_->FindAllocation(job);
    if (allocation == nullptr) return;
    AllocationTerms terms = allocation->terms;
    if (terms.FreeBy() != Time::max()) ends_.emplace(terms.FreeBy(), job);
    if (terms.protected_until.value_or(Time::max()) != Time::max()) protections_.emplace(*terms.protected_until, job);
    if (!terms.IsPreempting()) return;
    for (const api::Victim& victim : std::exchange(terms.victims, {})) cache_->SetAllocation(victim.job, {});
    cache_->SetAllocation(job, allocation->footprint, std::move(terms));
  }

  // True if a job may be evicted that could not be before.
  bool AdvanceTo(Time time) {
    for (; !ends_.empty() && ends_.begin()->first <= time; ends_.erase(ends_.begin()))
      cache_->SetAllocation(ends_.begin()->second, {});
    const size_t before = protections_.size();
    protections_.erase(protections_.begin(), protections_.upper_bound(time));
    return protections_.size() < before;
  }

 private:
  std::unique_ptr<ClusterCache> cache_;
  std::multimap<Time, std::string> ends_;
  std::multimap<Time, std::string> protections_;  // By their ends.
};

// The job as it will ask once each of its later choices has opened.
void AddOpenings(QueuedJob queued, std::multimap<Time, QueuedJob>& openings) {
  for (Option& option : queued.demand.options) {
    if (const auto at = std::exchange(option.opens_at, std::nullopt)) openings.emplace(*at, queued);
  }
}

}  // namespace

// It stops once those of the jobs that are `wanted` have started.
Starts Queue::Forecast(const std::vector<const Entry*>& jobs, std::set<std::string_view> wanted, Time now) const {
  Starts starts;
  if (wanted.empty() || !IsForeseeable(cache_)) return starts;
  Future future(cache_.Copy(), now);
  Queue queue(future.cache(), {.hold_after = settings_.hold_after, .explains = false, .replans = false});

  std::multimap<Time, QueuedJob> openings;
  for (const Entry* entry : jobs) {
    AddOpenings(QueuedJobOf(*entry), openings);
    queue.Set(QueuedJobOf(*entry));
  }
  for (Hold& hold : queue.holds_) hold = *FindHold(holds_, hold.job);

  for (std::optional<Time> time = now; time && !wanted.empty();) {
    future.cache().usage().SetTime(*time);
    if (future.AdvanceTo(*time)) {
      for (auto& [demand, shape] : queue.shapes_) queue.unwatched_.insert(&shape);
    }
    for (; !openings.empty() && openings.begin()->first <= *time; openings.erase(openings.begin())) {
      if (queue.entries_.contains(openings.begin()->second.job)) queue.Set(openings.begin()->second);
    }
    const Round round = queue.Serve(*time);
    for (const auto& [queued, verdict] : round.grants) {
      if (wanted.erase(queued.job) > 0) starts[queued.job] = *time + GraceOf(verdict.plan->victims);
      future.Follow(queued.job);
    }
    if (!round.grants.empty()) continue;
    const Time last = *std::exchange(time, future.NextEnd());
    KeepEarliest(time, future.cache().timeline().next_change());
    // Budgets run out and begin anew for ever.
    if (last < now + std::chrono::days(62)) KeepEarliest(time, future.cache().teams().next_change());
    if (!openings.empty()) KeepEarliest(time, openings.begin()->first);
    if (const auto timer = queue.next_round(); time && timer > last) KeepEarliest(time, timer);
  }
  // The plan has Spot jobs leave ahead of time, which the copy does not.
  for (const Hold& hold : holds_) {
    if (hold.start) starts[hold.job] = *hold.start;
  }
  return starts;
}

Starts Queue::ForecastOf(std::set<std::string_view> jobs, Time now) const {
  return Forecast(Sorted(), std::move(jobs), now);
}

Starts Queue::ForecastFirst(Time now) const {
  if (!IsForeseeable(cache_)) return {};
  std::vector<const Entry*> jobs = Sorted();
  std::map<std::string_view, size_t> taken;
  std::erase_if(jobs, [&](const Entry* entry) {
    return ++taken[cache_.teams().KeyOf(entry->line->requester->ns)] > kRivalsOfTeam;
  });
  jobs.resize(std::min(jobs.size(), kRivals));
  std::set<std::string_view> wanted;
  for (const Entry* entry : jobs | std::views::take(kEstimatedJobs)) wanted.insert(entry->job);
  return Forecast(jobs, std::move(wanted), now);
}

void Queue::RefreshEstimates(Time now, Round& round) {
  const std::pair changes(cache_.changes(), changes_);
  const bool any = !estimates_.empty() || (!entries_.empty() && IsForeseeable(cache_));
  estimates_outdated_ = any && (changes != estimated_from_ || round.replanned || estimates_outdated_);
  if (!estimates_outdated_ || now < next_estimate_) return;
  estimates_outdated_ = false;
  estimated_from_ = changes;
  next_estimate_ = now + std::max(kLeastForecastInterval,
                                  kForecastIntervalPerObject * (std::ssize(cache_.nodes()) + std::ssize(entries_)));
  const Starts before = std::exchange(estimates_, ForecastFirst(now));
  std::set<std::string> moved;
  for (const Starts* starts : {&before, &std::as_const(estimates_)}) {
    for (const auto& [job, start] : *starts) {
      if (ValueIn(before, job) != ValueIn(estimates_, job)) moved.insert(job);
    }
  }
  for (const std::string& job : round.answered) moved.erase(job);
  round.answered.insert(round.answered.end(), moved.begin(), moved.end());
}

}  // namespace shunter::placement
