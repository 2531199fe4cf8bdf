#pragma once

#include <string_view>

// The values of `status.reason`, beside the names of api::Cause and placement::Reason.
namespace shunter::lifecycle::reason {

// Queued
inline constexpr std::string_view kRuntimeNotFound = "RuntimeNotFound";
inline constexpr std::string_view kInvalidRuntime = "InvalidRuntime";
inline constexpr std::string_view kUnsupportedRuntime = "UnsupportedRuntime";
inline constexpr std::string_view kInvalidSpec = "InvalidSpec";
inline constexpr std::string_view kPriorityClassNotFound = "PriorityClassNotFound";
inline constexpr std::string_view kVolumeClaimNotFound = "VolumeClaimNotFound";
inline constexpr std::string_view kClaimTemplateNotFound = "ClaimTemplateNotFound";
inline constexpr std::string_view kVolumeClaimTaken = "VolumeClaimTaken";
inline constexpr std::string_view kInitializing = "Initializing";
inline constexpr std::string_view kWaitingForCleanup = "WaitingForCleanup";
inline constexpr std::string_view kWaitingForJob = "WaitingForJob";
inline constexpr std::string_view kDependencyNotFound = "DependencyNotFound";
inline constexpr std::string_view kDependencyCycle = "DependencyCycle";

// Starting and Restarting
inline constexpr std::string_view kStartingWorkers = "StartingWorkers";
inline constexpr std::string_view kEvictingSpotJobs = "EvictingSpotJobs";
inline constexpr std::string_view kWaitingForNodes = "WaitingForNodes";
inline constexpr std::string_view kUnschedulable = "Unschedulable";
inline constexpr std::string_view kSchedulingGated = "SchedulingGated";
inline constexpr std::string_view kImagePullFailed = "ImagePullFailed";
inline constexpr std::string_view kContainerBlocked = "ContainerBlocked";
inline constexpr std::string_view kSlowStart = "SlowStart";
inline constexpr std::string_view kBackingOff = "BackingOff";

// Running
inline constexpr std::string_view kWorkersRunning = "WorkersRunning";
inline constexpr std::string_view kNodeUnreachable = "NodeUnreachable";
inline constexpr std::string_view kAgentUnreachable = "AgentUnreachable";

// Any phase before the end
inline constexpr std::string_view kWorkerStuck = "WorkerStuck";

inline constexpr std::string_view kSuspended = "Suspended";
inline constexpr std::string_view kAllJobsCompleted = "AllJobsCompleted";
inline constexpr std::string_view kReachedMaxRestarts = "ReachedMaxRestarts";
inline constexpr std::string_view kFailedJobs = "FailedJobs";
inline constexpr std::string_view kFailurePolicy = "FailJobSetFailurePolicyAction";
inline constexpr std::string_view kFatalExitCode = "FatalExitCode";
inline constexpr std::string_view kDeadlineExceeded = "DeadlineExceeded";
inline constexpr std::string_view kDependencyFailed = "DependencyFailed";

// Events only
inline constexpr std::string_view kPlaced = "Placed";
inline constexpr std::string_view kDemoted = "Demoted";
inline constexpr std::string_view kPromoted = "Promoted";
inline constexpr std::string_view kTimeLimitNear = "TimeLimitNear";
inline constexpr std::string_view kTimeLimitRenewed = "TimeLimitRenewed";
inline constexpr std::string_view kReservationRenewed = "ReservationRenewed";
inline constexpr std::string_view kFieldIgnored = "FieldIgnored";
inline constexpr std::string_view kSharedMig = "SeveralRanksOnMig";
inline constexpr std::string_view kRuntimeSnapshotLost = "RuntimeSnapshotLost";

}  // namespace shunter::lifecycle::reason
