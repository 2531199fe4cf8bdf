#pragma once

#include <optional>

#include "render/workload.h"

// A job whose whole command is `tune run` leaves the recipe and its config to the operator.
namespace shunter::render {

// Nothing for any other job. `trainer` is the runtime's container, before the job has changed it.
std::optional<Torchtune> ReadTorchtune(const api::TrainJob& job, const api::Container& trainer);

std::optional<api::FieldError> CheckTorchtune(const Workload& workload, const Choice& choice);
void ConfigureTorchtune(const Workload& workload, const Choice& choice, api::Container& trainer);

}  // namespace shunter::render
