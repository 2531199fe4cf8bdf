#include "kube/election/election.h"

#include <fmt/core.h>

#include <utility>

namespace shunter::kube {
namespace {

// The server accepts a Lease's times only with exactly six fractional digits.
std::string MicroTime(Time time) {
  std::string whole = FormatTime(WholeSeconds(time));
  whole.pop_back();
  return fmt::format("{}.{:03}000Z", whole, (time - WholeSeconds(time)).count());
}

}  // namespace

Election::Election(std::string identity, Seconds lease_duration)
    : identity_(std::move(identity)), lease_duration_(lease_duration) {}

void Election::Observe(const LeaseRecord& record, Instant now) {
  if (seen_ == record) return;
  seen_ = record;
  changed_at_ = now;
}

std::optional<LeaseRecord> Election::Claim(Instant now, Time wall_time) const {
  const std::string time = MicroTime(wall_time);
  LeaseRecord claim{.holder = identity_, .duration = lease_duration_, .acquire_time = time, .renew_time = time};
  if (!seen_) return claim;
  const bool renewal = seen_->holder == identity_;
  if (!renewal && !seen_->holder.empty() && now < changed_at_ + seen_->duration) return std::nullopt;
  claim.transitions = seen_->transitions + (renewal ? 0 : 1);
  if (renewal && !seen_->acquire_time.empty()) claim.acquire_time = seen_->acquire_time;
  return claim;
}

std::optional<LeaseRecord> Election::Resignation(Time wall_time) const {
  if (!seen_ || seen_->holder != identity_) return std::nullopt;
  const std::string time = MicroTime(wall_time);
  return LeaseRecord{
      .duration = Seconds(1), .acquire_time = time, .renew_time = time, .transitions = seen_->transitions};
}

}  // namespace shunter::kube
