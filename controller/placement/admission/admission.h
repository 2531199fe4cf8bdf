#pragma once

#include <functional>
#include <optional>

#include "placement/fit/fit.h"
#include "placement/refusal.h"

// Whether a job may have devices that are there.
namespace shunter::placement {

// One option of one job on one node group. The members up to `preempted` are as in CacheView and FitRequest.
struct AdmissionRequest {
  const ClusterCache& cache;
  Time now;
  std::string_view job;
  const Requester& requester;
  const Demand& demand;
  const Option& option;
  const NodeGroup& node_group;
  std::span<const Hold> holds;
  Memo* memo = nullptr;
  std::span<const Allocation* const> preempted;

  // The question is whether waiting could help, so answer as if no job held anything.
  bool emptied = false;
  // Set once the gang's nodes are known, and others will be evicted or kept waiting for it: the jobs that go first.
  std::function<bool(const Allocation&)> displaced;
  // Set for a job that was admitted on these terms, and restarts on other nodes of the node group.
  const api::Admission* moving = nullptr;
  Duration delay{};  // Until it would start.

  static AdmissionRequest Of(const FitRequest& fit);
  api::Tier tier() const { return moving != nullptr ? moving->tier : option.tier; }
  int64_t devices() const { return DevicesOn(option, node_group); }
  std::optional<Time> end() const { return requester.EndIfStarted(now + delay, option.choice); }
  // Whether the job must leave to the hold's job what that needs.
  bool MustLeaveRoomFor(const Hold& hold) const {
    return !emptied && GoesBefore(hold, holds, job, requester, tier()) && hold.IsOutlastedBy(end());
  }
};

// A check is asked for each waiting job whenever room may have grown, so it must be quick. Within a round of the queue,
// a grant to one job must not lift a refusal of another.
struct AdmissionCheck {
  // False only if it would refuse nobody there. Jobs with one demand then share one answer.
  bool (*applies)(const ClusterCache& cache, const Demand& demand, const Flavor& flavor);
  std::optional<Refusal> (*check)(const AdmissionRequest& request);
};

// The first refusal of the checks in registry.cc.
std::optional<Refusal> CheckAdmission(const AdmissionRequest& request);
// Whether the answer for this flavor may depend on who asks.
bool IsRationed(const ClusterCache& cache, const Demand& demand, const Flavor& flavor);
// Whether a job that was placed on these terms may move to other nodes of its flavor.
bool MayMove(const CacheView& view, const Demand& demand, const Option& option, const Flavor& flavor,
             const api::Admission& admission);

// What the job would draw from its namespace's reservations.
std::vector<api::Charge> ChargesFor(const AdmissionRequest& request);
// Whether those cover it wholly, which is stronger than another job's hold on nodes.
bool IsCovered(const AdmissionRequest& request);
int64_t TotalOf(const std::vector<api::Charge>& charges);

// `spec.concurrency`, which stops every choice alike and so is checked before them.
std::optional<Refusal> CheckGroup(const CacheView& view);

}  // namespace shunter::placement
