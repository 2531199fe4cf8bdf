#pragma once

#include "devices/catalogue.h"
#include "render/workload.h"

// What in a workload could keep devices from the namespace that they are promised to.
namespace shunter::render {

// Shortens grace periods to an hour, which bounds how long an evicted job keeps its devices. Says so in
// `ignored_fields`.
void CapGracePeriods(Workload& workload);

// The first role with accelerators that no plan counts: a step's, a companion's or a sidecar's. Null if there is none.
const Role* FindUnplannedDevices(const Workload& workload, const devices::Catalogue& catalogue);

}  // namespace shunter::render
