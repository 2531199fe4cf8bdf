#include "engine/stored_usage.h"

#include <algorithm>
#include <utility>

#include "lifecycle/clock.h"

namespace shunter::engine {
namespace {

// With the time that a takeover needs, a killed leader loses under five minutes.
constexpr Duration kUsageInterval = std::chrono::minutes(4);
constexpr Duration kUsageRetry = Seconds(5);
constexpr Duration kLeastUsagePause = Seconds(1);
constexpr Duration kUsagePausePerNamespace{10};

}  // namespace

void StoredUsage::Apply(const Update<api::DeviceUsage>& update) {
  if (update.either().meta.name != api::kUsageName) return;
  if (!update.after) return stored_.reset();
  if (stored_ && !api::IsNewerVersion(update.after->meta.resource_version, stored_->meta.resource_version)) return;
  stored_ = *update.after;
  // The last leader's final write may show only now.
  if (leading_) state_.cache.usage().RaiseTo(stored_->status);
}

void StoredUsage::BeginLeading(Now now) {
  leading_ = true;
  placement::Usage& usage = state_.cache.usage();
  usage.Clear();
  if (stored_) usage.RaiseTo(stored_->status);
  bool found_use = false;
  for (const auto& [key, slot] : state_.slots)
    found_use |= AddUseSince(slot, stored_ ? stored_->status.as_of : Time::min(), now.wall);
  saved_releases_ = state_.cache.releases();
  // Only the jobs tell of that use so far, and they may be deleted.
  if (found_use) saved_releases_.reset();
  last_write_ =
      now.steady - (stored_ ? std::clamp(now.wall - stored_->status.as_of, Duration(), kUsageInterval) : Duration());
}

bool StoredUsage::AddUseSince(const JobSlot& slot, Time since, Time now) {
  if (!slot.info) return false;
  const api::TrainJobStatus& status = slot.info->job->status;
  const api::Admission& admission = status.internal.admission;
  if (!status.placement || admission.number == 0 ||
      !(status.IsFinished() || lifecycle::IsClockRunning(status.internal)))
    return false;
  // A finished job may have given its devices back long before its end.
  Time until = std::min(status.completion_time.value_or(now), admission.time + status.internal.clock.offset);
  // Its workers may have ended long ago, with no leader to see it.
  std::optional<Time> last_exit;
  for (const auto& [uid, worker] : slot.workers)
    last_exit = std::max(last_exit, std::optional(worker->exit ? worker->exit->time.value_or(now) : now));
  if (!status.IsFinished()) until = last_exit.value_or(now);
  const api::Placement& placed = *status.placement;
  const placement::UseRate rate =
      state_.cache.RateOf({placed.pool, placed.accelerator}, int64_t{placed.count} * placed.num_nodes);
  state_.cache.usage().AddPast(slot.info->job->meta.ns, rate, std::max(since, admission.time), until);
  return rate.charged > 0 && until > std::max(since, admission.time);
}

std::optional<Instant> StoredUsage::WriteIfDue(Now now, bool paced) {
  const placement::Usage& usage = state_.cache.usage();
  if (releases_in_flight_) return std::nullopt;
  const bool urgent = HasUnsavedRelease() || !waiting_.empty();
  if (!urgent && !usage.IsCharging()) {
    last_write_ = now.steady;
    return std::nullopt;
  }
  const Instant due = std::max(not_before_, urgent ? now.steady : last_write_ + kUsageInterval);
  if (due > now.steady) return due;
  api::DeviceUsage next{stored_ ? stored_->meta : api::ObjectMeta{.name = std::string(api::kUsageName)},
                        usage.Record()};
  if (paced)
    not_before_ = now.steady + std::max(kLeastUsagePause, kUsagePausePerNamespace * std::ssize(next.status.namespaces));
  releases_in_flight_ = state_.cache.releases();
  in_flight_ = std::exchange(waiting_, {});
  commands_.emplace_back(WriteUsage{std::move(next)});
  return std::nullopt;
}

void StoredUsage::Written(std::optional<api::ObjectMeta> stored, Now now) {
  const std::optional<uint64_t> releases = std::exchange(releases_in_flight_, std::nullopt);
  // They go on after a failure too, or a record that cannot be written would keep every finished job.
  cleared_ = std::exchange(in_flight_, {});
  for (const std::string& key : cleared_) state_.WakeJob(key);
  if (!stored) {
    not_before_ = now.steady + kUsageRetry;
    return;
  }
  saved_releases_ = releases;
  last_write_ = now.steady;
  if (!stored_ || api::IsNewerVersion(stored->resource_version, stored_->meta.resource_version))
    stored_ = {std::move(*stored)};
}

bool StoredUsage::Awaits(const std::string& key) {
  if (!HasUnsavedRelease() || cleared_.contains(key)) return false;
  if (!in_flight_.contains(key)) waiting_.insert(key);
  return true;
}

}  // namespace shunter::engine
