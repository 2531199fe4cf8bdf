#pragma once

#include <span>

#include "lifecycle/step.h"

namespace shunter::lifecycle {

// Every seat has succeeded, and only the runtime's other jobs are left.
bool HasTrained(const api::InternalStatus& internal);

// What the job commits on each node: its pods, terminating ones included, and the planned seats that they do not fill.
// `status` may be one that is not stored yet. The seats of the ranks in `vacated`, which is sorted, are left out.
placement::Footprint FootprintOf(const api::TrainJob& job, const api::TrainJobStatus& status,
                                 const Resolution& resolution, std::span<const WorkerPtr> workers,
                                 const placement::ClusterCache& cache, std::span<const int> vacated = {});

// As after a resize or a move.
bool MayHavePodsOffItsPlan(const api::TrainJob& job, const api::TrainJobStatus& status);
// The part of its footprint that the job has on its own terms. Nothing if that is all of it. The rest is borrowed.
std::optional<placement::Footprint> OwnFootprintOf(const api::TrainJob& job, const api::TrainJobStatus& status,
                                                   const Resolution& resolution, std::span<const WorkerPtr> workers,
                                                   const placement::ClusterCache& cache);

// The terms of that rest, from those of the job.
placement::AllocationTerms BorrowedTerms(placement::AllocationTerms terms, const api::TrainJobStatus& status);
// The job's own terms under `status`.
placement::AllocationTerms TermsOf(const api::TrainJob& job, const api::TrainJobStatus& status);
// Of pods that no placement covers: those of a job that is gone, or steps. `deleted_uid` is as for StepOrphans().
placement::AllocationTerms TermsOfPods(std::span<const WorkerPtr> workers, std::string_view deleted_uid = {});

// When its pool's `minRunSeconds` ends, if that has any.
std::optional<Time> ProtectedUntil(const api::TrainJobStatus& status, const placement::ClusterCache& cache);
// For `AllocationTerms::deletion_deadline`.
std::optional<Time> LastDeletionDeadline(std::span<const WorkerPtr> workers);
// For `AllocationTerms::pod_priority`.
int LowestPriority(std::span<const WorkerPtr> workers);

placement::Footprint FootprintOfPods(std::span<const WorkerPtr> workers);

}  // namespace shunter::lifecycle
