#pragma once

#include <expected>
#include <vector>

#include "devices/tpu.h"
#include "render/workload.h"

namespace shunter::render {

// The layouts of a TPU choice that agree with its own count and numNodes. An error's path starts within the choice.
std::expected<std::vector<devices::TpuLayout>, api::FieldError> LayoutsFor(const api::AcceleratorChoice& written,
                                                                           const devices::DeviceRequest& request,
                                                                           const devices::Catalogue& catalogue);

// A plain request for TPUs is a whole slice too, if the job selects a topology of exactly its size.
void RecognizeTpuSlice(Workload& workload);

// Tells the worker of a slice who it is, and who the others are. GKE does that only for the pods of a Job.
void ConfigureTpu(const Workload& workload, const Choice& choice, int rank, api::Container& trainer);

}  // namespace shunter::render
