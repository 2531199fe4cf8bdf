// What happens as a job nears and passes its time limit.
#include <fmt/core.h>

#include <algorithm>

#include "lifecycle/clock.h"
#include "lifecycle/pass.h"
#include "lifecycle/reasons.h"

namespace shunter::lifecycle {
namespace {

using api::LimitNotice;

// The user is warned with a tenth of the limit left, but no earlier than this.
constexpr Duration kEarliestWarning = std::chrono::hours(1);

// True if the job gets a new clock. At its team's longest limit it keeps the one that has run out, and so asks as Spot.
bool RenewClock(Pass& pass) {
  api::Clock& clock = pass.internal.clock;
  clock.renewed = pass.now;
  const api::Team* team = pass.team();
  if (team != nullptr && team->spec.max_time_limit_seconds &&
      pass.internal.admission.time_limit >= Seconds(*team->spec.max_time_limit_seconds))
    return false;
  ++clock.renewals;
  clock.notice = LimitNotice::kNone;
  pass.Announce(Notify::kNormal, reason::kTimeLimitRenewed,
                "the job had passed its time limit, so it goes to the back of the queue with a new one, twice as long");
  return true;
}

}  // namespace

bool FollowTimeLimit(Pass& pass) {
  api::Admission& admission = pass.internal.admission;
  if (!IsClockRunning(pass.internal)) return false;
  const std::optional<Time> expiry = ExpiryOf(pass.internal);
  LimitNotice notice = LimitNotice::kNone;
  if (expiry && pass.Reached(*expiry - std::min(Duration(*admission.time_limit) / 10, kEarliestWarning)))
    notice = pass.Reached(*expiry) ? LimitNotice::kPassed : LimitNotice::kNear;
  if (notice <= std::exchange(pass.internal.clock.notice, notice)) return false;

  // Nothing changes for a job that is Spot already.
  if (admission.tier == api::Tier::kSpot && !admission.fails_at_limit) {
    if (notice == LimitNotice::kPassed) pass.out.counts.time_limit = api::AfterTimeLimit::kSpot;
    return false;
  }
  const std::string limit = "its time limit of " + FormatDuration(*admission.time_limit);
  if (notice == LimitNotice::kNear) {
    pass.Announce(Notify::kWarning, reason::kTimeLimitNear,
                  fmt::format("the job reaches {} at {}, and then {}; save its work before then", limit,
                              FormatTime(WholeSeconds(*expiry)),
                              admission.fails_at_limit ? "is stopped" : "runs on as Spot, which may be evicted"));
    return false;
  }
  if (admission.fails_at_limit) {
    pass.out.counts.time_limit = api::AfterTimeLimit::kFail;
    const std::string message =
        fmt::format("the job used up {}; submit it again with a longer one, or with afterTimeLimit: Spot", limit);
    EndAttempt(pass, api::Cause::kTimeLimitExceeded, message);
    Finish(pass, api::Phase::kFailed, NameOf(api::Cause::kTimeLimitExceeded), message);
    return true;
  }
  pass.out.counts.time_limit = api::AfterTimeLimit::kSpot;
  Demote(pass, "the job has passed " + limit);
  return false;
}

void KeepClock(Pass& pass) {
  const api::InternalStatus& before = pass.job.status.internal;
  api::InternalStatus& after = pass.internal;
  const devices::Catalogue& catalogue = pass.world.cache.catalogue();
  // A grant has kept its devices since it was made.
  const bool granted = !IsClockRunning(before) && after.admission.number != before.admission.number;
  const Time at = granted ? after.admission.time : pass.now;
  after.clock.offset += TimeUsed(before, at) - TimeUsed(after, at);
  after.clock.device_millis +=
      DeviceMillisUsed(pass.job.status, catalogue, at) - DeviceMillisUsed(pass.status, catalogue, at);
  after.clock.ran += TimeRun(before, pass.now) - TimeRun(after, pass.now);

  const bool lost_devices = before.IsPlaced() && pass.status.phase == api::Phase::kQueued;
  if (lost_devices && after.clock.notice == LimitNotice::kPassed && RenewClock(pass))
    after.clock.earlier += std::exchange(after.clock.offset, {});
}

}  // namespace shunter::lifecycle
