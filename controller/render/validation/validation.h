#pragma once

#include <optional>
#include <string>
#include <vector>

#include "render/workload.h"

// The rules that each object must meet alone. The CRDs repeat those that a schema can express, and `shunter render`
// has no API server to enforce them.
namespace shunter::render {

std::optional<api::FieldError> CheckJob(const api::TrainJob& job);
std::optional<api::FieldError> CheckRuntime(const api::Runtime& runtime);
// What is valid, and Shunter cannot run.
std::optional<api::FieldError> CheckSupported(const api::RuntimeSpec& runtime);

// The rules that show only once a job and its runtime are merged.
std::optional<Defect> CheckWorkload(const Workload& workload);

// The fields that are set and have no effect, each as its path and what happens instead.
std::vector<std::string> IgnoredFields(const api::TrainJob& job, const api::RuntimeSpec& runtime,
                                       const Workload& workload);

}  // namespace shunter::render
