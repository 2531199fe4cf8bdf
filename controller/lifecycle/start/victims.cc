// A preemptor stores its plan with its victims. The nomination becomes a plan once their pods are gone.

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "lifecycle/allocation.h"
#include "lifecycle/pass.h"
#include "lifecycle/reasons.h"

namespace shunter::lifecycle {
namespace {

// Null once the victim is out of the preemptor's way. A shrink or a withdrawal moves pods between a job's two
// allocations, so it may be the one that was not named.
const placement::Allocation* Obstructing(const Pass& pass, const api::Victim& victim) {
  const std::string owner(placement::OwnerOf(victim.job));
  for (const std::string& key : placement::AllocationKeysOf(owner)) {
    const placement::Allocation* allocation = pass.world.cache.FindAllocation(key);
    if (allocation == nullptr) continue;
    const bool named = victim.Is(allocation->terms.admission) && (key == victim.job || key != owner);
    const bool on_plan = std::ranges::any_of(pass.internal.gang().nodes, [&](const api::PlannedNode& node) {
      return node && allocation->footprint.nodes.contains(*node);
    });
    // These may go to make room in a reservation or under a limit, wherever they run.
    const bool anywhere =
        victim.guaranteed || (allocation->IsBorrowed() && SharesALimit(*allocation, pass.job.meta.ns, pass.world));
    const bool in_the_way = on_plan || allocation->footprint.awaited > 0 || (anywhere && !allocation->devices.empty());
    if (in_the_way && (named || allocation->terms.leaving)) return allocation;
  }
  return nullptr;
}

std::optional<std::string> FindLostSeat(const Pass& pass) {
  for (const api::PlannedNode& node : pass.internal.gang().nodes) {
    const placement::NodeInfo* info = pass.world.cache.FindPlanned(node);
    const bool usable = info != nullptr && info->presence == placement::Presence::kPresent && info->IsUsable();
    if (!usable && node) return node;
  }
  return std::nullopt;
}

}  // namespace

void AwaitVictims(Pass& pass) {
  constexpr size_t kMaxNamed = 5;
  if (const auto node = FindLostSeat(pass)) {
    return Withdraw(pass, api::Cause::kCapacityLost,
                    fmt::format("the node {}, which it waited for, takes no work now", *node));
  }
  const std::string kind = std::ranges::any_of(pass.internal.victims(), &api::Victim::guaranteed) ? "job" : "Spot job";
  std::vector<std::string> remaining;
  for (const api::Victim& victim : pass.internal.victims()) {
    const placement::Allocation* allocation = Obstructing(pass, victim);
    if (allocation == nullptr) continue;
    const placement::AllocationTerms& terms = allocation->terms;
    const api::TrainJob* stored = pass.world.jobs.FindStored(allocation->owner());
    const bool will_not_go = stored != nullptr && (stored->unreadable_status || HasTrained(stored->status.internal));
    const bool stays =
        !terms.leaving && ((!terms.IsSpot() && !(victim.guaranteed && pass.IsOfOwnTeam(*allocation))) || will_not_go);
    if (terms.stuck || stays) {
      return Withdraw(pass, api::Cause::kCapacityLost,
                      fmt::format("the job {}, which was to make room, does not stop", allocation->owner()));
    }
    if (std::ranges::count(remaining, allocation->owner()) == 0) remaining.emplace_back(allocation->owner());
  }
  if (remaining.empty()) {
    pass.As<api::Starting>().victims.clear();
    pass.attempt().started = pass.now;
    return pass.Explain(reason::kStartingWorkers, fmt::format("the {}s have made room", kind));
  }
  const std::string jobs = Plural(std::ssize(remaining), kind);
  if (remaining.size() > kMaxNamed) {
    remaining.resize(kMaxNamed);
    remaining.emplace_back("...");
  }
  pass.Explain(reason::kEvictingSpotJobs, fmt::format("waiting for {} to stop: {}", jobs, Join(remaining, ", ")),
               Notify::kNormal);
}

}  // namespace shunter::lifecycle
