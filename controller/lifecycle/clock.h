#pragma once

#include <optional>

#include "api/internal_status.h"
#include "render/workload.h"

// The time that counts against a job's limit.
namespace shunter::lifecycle {

// While the job has devices: not while it waits for victims or new nodes, nor once only follow-ups are left.
bool IsClockRunning(const api::InternalStatus& internal);
Duration TimeUsed(const api::InternalStatus& internal, Time now);

// The choice's limit, doubled for each new clock.
std::optional<Seconds> LimitOf(const render::Choice& choice, const api::Clock& clock);

// When a placed job reaches its limit. While its clock has yet to start, that allows for its victims' grace.
std::optional<Time> ExpiryOf(const api::InternalStatus& internal);

}  // namespace shunter::lifecycle
