#pragma once

#include <optional>

#include "api/internal_status.h"
#include "api/status.h"
#include "api/team.h"
#include "render/workload.h"

// The time that counts against a job's limit.
namespace shunter::lifecycle {

// While the job has devices: not while it waits for victims or new nodes, nor once only follow-ups are left.
bool IsClockRunning(const api::InternalStatus& internal);
Duration TimeUsed(const api::InternalStatus& internal, Time now);

// The devices of the job's placement, in placement::kDeviceParts. Zero while its clock stands.
int64_t PartsInUse(const api::TrainJobStatus& status, const devices::Catalogue& catalogue);
int64_t DeviceMillisUsed(const api::TrainJobStatus& status, const devices::Catalogue& catalogue, Time now);

// The part of its time with devices in which an attempt ran, on all its clocks.
Duration TimeRun(const api::InternalStatus& internal, Time now);
// That as a share. Nothing until some run has been counted.
std::optional<double> GoodputOf(const api::InternalStatus& internal, Time now);

struct TimeLimit {
  Seconds length;
  bool fails = false;
};

// The choice's limit, doubled for each new clock, and cut to the longest of the job's Team, which may be null. A job is
// never failed at a limit that it did not choose.
std::optional<TimeLimit> LimitOf(const render::Workload& workload, size_t choice, const api::Clock& clock,
                                 const api::Team* team);

// When a placed job reaches its limit. While its clock has yet to start, that allows for its victims' grace.
std::optional<Time> ExpiryOf(const api::InternalStatus& internal);

}  // namespace shunter::lifecycle
