#include "lifecycle/allocation.h"

#include <algorithm>
#include <ranges>

#include "api/progress.h"
#include "lifecycle/clock.h"
#include "lifecycle/job_pods.h"
#include "placement/fit/seating.h"

namespace shunter::lifecycle {
namespace {

// The placed choice; or, if the job no longer lists it, as much of it as the status tells.
placement::Option PlacedOption(const api::TrainJobStatus& status, const Resolution& resolution) {
  if (resolution.blueprint) {
    const Blueprint& blueprint = **resolution.blueprint;
    const auto choice = FindChoice(blueprint, status.internal.gang().choice_key);
    if (choice) return blueprint.demand.options[static_cast<size_t>(*choice)];
  }
  return {.devices = devices::DeviceRequest{.count = status.placement->count}};
}

// The planned seats that no pod fills, by node. The scheduler may put an unpinned pod in another rank's seat, and that
// rank then needs the seat which was left.
std::map<api::PlannedNode, int> OpenSeats(const api::InternalStatus& internal, const JobPods& pods,
                                          std::span<const int> vacated) {
  std::map<api::PlannedNode, int> seats;
  std::vector<const api::Worker*> bound;
  for (int rank = 0; rank < pods.seats; ++rank) {
    const WorkerPtr& worker = pods.At(rank);
    const bool is_bound = worker && worker->HoldsResources();
    if (is_bound) bound.push_back(worker.get());
    if (is_bound || (!internal.gang().succeeded.contains(rank) && !std::ranges::binary_search(vacated, rank))) {
      ++seats[internal.gang().nodes[static_cast<size_t>(rank)]];
    }
  }
  const auto fill = [&](const api::PlannedNode& node) {
    const auto found = seats.find(node);
    if (found == seats.end()) return false;
    if (--found->second == 0) seats.erase(found);
    return true;
  };
  std::erase_if(bound, [&](const api::Worker* worker) { return fill(worker->node); });
  std::erase_if(
      bound, [&](const api::Worker* worker) { return fill(internal.gang().nodes[static_cast<size_t>(worker->rank)]); });
  for (size_t outside = bound.size(); outside > 0; --outside) fill(seats.begin()->first);
  return seats;
}

}  // namespace

bool HasTrained(const api::InternalStatus& internal) {
  const api::RankSet& succeeded = internal.gang().succeeded;
  const auto seats = static_cast<int>(internal.gang().nodes.size());
  return seats > 0 && std::distance(succeeded.begin(), succeeded.lower_bound(seats)) == seats;
}

placement::AllocationTerms TermsOf(const api::TrainJob& job, const api::TrainJobStatus& status) {
  const api::InternalStatus& internal = status.internal;
  placement::Requester requester = RequesterOf(job, internal);
  std::optional<Time> end = requester.deadline;
  if (internal.clock.notice != api::LimitNotice::kPassed) KeepEarliest(end, ExpiryOf(internal));
  placement::AllocationTerms terms{.admission = internal.admission,
                                   .end = end ? std::optional(*end + internal.admission.grace) : std::nullopt,
                                   .group = std::move(requester.group),
                                   .victims = internal.victims(),
                                   .leaving = !internal.IsPlaced() || job.meta.deleted};
  // To the minute, or each report would change the cache.
  if (const auto expected =
          internal.Is<api::Running>() ? api::ProgressIn(status.trainer_status).ExpectedEnd() : std::nullopt)
    terms.expected_end = std::chrono::ceil<std::chrono::minutes>(*expected);
  // Evicting it now would free no device, and throw away what has been trained.
  if (HasTrained(status.internal)) terms.admission.tier = api::Tier::kGuaranteed;
  if (HasTrained(status.internal) || job.unreadable_status) terms.protected_until = Time::max();
  if (status.placement) terms.flavor = {status.placement->pool, status.placement->accelerator};
  return terms;
}

placement::AllocationTerms BorrowedTerms(placement::AllocationTerms terms, const api::TrainJobStatus& status) {
  terms.admission.tier = api::Tier::kSpot;
  terms.admission.charges.clear();
  terms.group.clear();
  terms.victims.clear();
  terms.protected_until.reset();
  terms.leaving = status.internal.gang().borrowed == 0;
  return terms;
}

bool MayHavePodsOffItsPlan(const api::TrainJob& job, const api::TrainJobStatus& status) {
  // An elastic job may also have shrunk on its way from a failure.
  return (!status.history.empty() && api::IsResizeOrMove(status.history.back().cause)) ||
         (job.spec.trainer.elastic && status.phase == api::Phase::kRestarting);
}

std::optional<placement::Footprint> OwnFootprintOf(const api::TrainJob& job, const api::TrainJobStatus& status,
                                                   const Resolution& resolution, std::span<const WorkerPtr> workers,
                                                   const placement::ClusterCache& cache) {
  const api::Gang& gang = status.internal.gang();
  if (!status.internal.IsPlaced() || status.internal.IsFailing() || HasTrained(status.internal) || job.meta.deleted)
    return std::nullopt;
  if (gang.borrowed == 0 && !MayHavePodsOffItsPlan(job, status)) return std::nullopt;

  const auto seats = static_cast<int>(gang.nodes.size());
  const auto borrowed = std::views::iota(std::max(seats - gang.borrowed, 0), seats);
  std::vector<WorkerPtr> own;
  std::ranges::copy_if(workers, std::back_inserter(own), [&](const WorkerPtr& pod) {
    return pod->step ||
           (pod->generation == gang.GenerationOf(pod->rank) && !std::ranges::binary_search(borrowed, pod->rank));
  });
  return FootprintOf(job, status, resolution, own, cache, std::vector(borrowed.begin(), borrowed.end()));
}

std::optional<Time> ProtectedUntil(const api::TrainJobStatus& status, const placement::ClusterCache& cache) {
  if (!status.placement || !status.internal.IsPlaced()) return std::nullopt;
  const placement::Pool* pool = placement::FindIn(cache.pools(), status.placement->pool);
  if (pool == nullptr || pool->spec().min_run_seconds == 0) return std::nullopt;
  return status.internal.admission.time + Seconds(pool->spec().min_run_seconds);
}

std::optional<Time> LastDeletionDeadline(std::span<const WorkerPtr> workers) {
  std::optional<Time> last;
  for (const WorkerPtr& worker : workers) {
    if (!worker->HoldsResources()) continue;
    if (!worker->deletion_deadline) return std::nullopt;
    last = std::max(last, worker->deletion_deadline);
  }
  return last;
}

int LowestPriority(std::span<const WorkerPtr> workers) {
  int lowest = 0;
  for (const WorkerPtr& worker : workers) lowest = std::min(lowest, worker->HoldsResources() ? worker->priority : 0);
  return lowest;
}

placement::AllocationTerms TermsOfPods(std::span<const WorkerPtr> workers, std::string_view deleted_uid) {
  // A step is not evicted, and nobody should wait for it to go.
  const auto is_live_step = [](const WorkerPtr& pod) { return pod->step && !pod->terminal && !pod->deletion_deadline; };
  if (std::ranges::any_of(workers, is_live_step)) return {};
  // Anyone can write a pod that looks like a deleted job's, so a preemptor counts only on those that are sure to go.
  const bool spot = !workers.empty() && std::ranges::all_of(workers, [&](const WorkerPtr& pod) {
    return pod->spot && (pod->terminal || pod->deletion_deadline || pod->job_uid == deleted_uid);
  });
  return {.admission = {.tier = spot ? api::Tier::kSpot : api::Tier::kGuaranteed}, .leaving = true};
}

placement::Footprint FootprintOfPods(std::span<const WorkerPtr> workers) {
  placement::Footprint footprint;
  for (const WorkerPtr& worker : workers) {
    if (worker && worker->HoldsResources()) footprint.nodes[worker->node].Add(worker->requests);
  }
  return footprint;
}

placement::Footprint FootprintOf(const api::TrainJob& job, const api::TrainJobStatus& status,
                                 const Resolution& resolution, std::span<const WorkerPtr> workers,
                                 const placement::ClusterCache& cache, std::span<const int> vacated) {
  placement::Footprint footprint = FootprintOfPods(workers);
  const api::NodePlan& plan = status.internal.gang().nodes;
  const JobPods pods = SortWorkers(job.meta.uid, status, workers);
  if (plan.empty() || std::ssize(plan) != pods.seats || job.meta.deleted) return footprint;

  placement::Option option = PlacedOption(status, resolution);
  if (status.internal.gang().imex) option.requests.Add(devices::kImexChannel, 1);
  const placement::Flavor flavor{status.placement->pool, status.placement->accelerator};
  placement::Footprint gang = FootprintOfPods(pods.current);
  for (const auto& [node, seats] : OpenSeats(status.internal, pods, vacated))
    placement::AddSeats(cache, node, option, flavor, seats, gang);
  // A seat and the old pod that still fills it are the same devices.
  footprint.RaiseTo(gang);
  // Before a follow-up has its pod, this keeps the job's turn in its group.
  if (footprint.empty() && job.spec.concurrency && HasTrained(status.internal))
    footprint.On(plan.front()).Add(api::kPods, 1);
  return footprint;
}

}  // namespace shunter::lifecycle
