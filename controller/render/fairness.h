#pragma once

#include "devices/catalogue.h"
#include "render/workload.h"

// What in a workload could keep devices from the namespace that they are reserved for.
namespace shunter::render {

// The longest that a job may take to stop while another waits for its devices.

// Shortens a Spot job's grace periods to an hour, which bounds how long it keeps its devices once it is evicted. Says
// so in `ignored_fields`.
void CapGracePeriods(Workload& workload);

// The accelerators that no plan counts: a step's, a companion's or a sidecar's.
api::Resources UnplannedDevices(const Role& role, const devices::Catalogue& catalogue);

}  // namespace shunter::render
