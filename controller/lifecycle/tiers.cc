// How a team's budget and tier Auto change the tier of a job where it runs.
#include <fmt/core.h>

#include "lifecycle/allocation.h"
#include "lifecycle/clock.h"
#include "lifecycle/pass.h"
#include "lifecycle/reasons.h"
#include "placement/admission/admission.h"

namespace shunter::lifecycle {

void FollowBudget(Pass& pass) {
  const api::Admission& admission = pass.internal.admission;
  const api::Placement& placed = *pass.status.placement;
  const int64_t planned = int64_t{placed.count} * (placed.num_nodes - pass.internal.gang().borrowed);
  const placement::Allocation* own = pass.world.cache.FindAllocation(pass.job.meta.Key());
  // With none planned, a runtime may still give devices to another container.
  const bool covered =
      planned > 0 ? placement::TotalOf(admission.charges) >= planned : own == nullptr || own->devices.empty();
  if (admission.tier == api::Tier::kSpot || covered || HasTrained(pass.internal) ||
      !pass.world.cache.teams().IsExhausted(pass.job.meta.ns))
    return;
  Demote(pass, fmt::format("the team {} has used up its budget", pass.team()->meta.name));
}

void SeekPromotion(Pass& pass) {
  api::Admission& admission = pass.internal.admission;
  const std::optional<int> choice = pass.PlacedChoice();
  if (admission.tier != api::Tier::kSpot || !choice || !IsClockRunning(pass.internal) ||
      pass.internal.clock.notice == api::LimitNotice::kPassed)
    return;
  const Blueprint& blueprint = *pass.blueprint();
  if (RequestedTierOf(blueprint.workload.choices[static_cast<size_t>(*choice)], pass.team()) !=
      api::RequestedTier::kAuto)
    return;
  if (const auto& promotion = pass.children.promotion; promotion && promotion->number == admission.number) {
    admission.tier = api::Tier::kGuaranteed;
    admission.charges = promotion->charges;
    ShowTerms(pass);
    return pass.Announce(Notify::kNormal, reason::kPromoted, "the job is Guaranteed from now on, where it runs");
  }
  const int smallest = blueprint.workload.SmallestOf(*choice);
  placement::QueuedJob& borrower = pass.out.borrower.emplace();
  borrower = {.job = pass.job.meta.Key(),
              .created = pass.internal.clock.renewed.value_or(pass.job.meta.created.value_or(pass.now)),
              .admissions = admission.number,
              .requester = RequesterOf(pass.job, pass.internal),
              .demand = {.options = {blueprint.demand.options[static_cast<size_t>(smallest)]}}};
  SetTeam(pass.world.cache.teams(), borrower.requester);
  // Its time left shrinks as it runs, so its end is given as a deadline.
  KeepEarliest(borrower.requester.deadline, ExpiryOf(pass.internal));
  if (admission.time_limit) borrower.requester.time_left[smallest] = *admission.time_limit;
}

}  // namespace shunter::lifecycle
