#pragma once

#include <optional>

#include "api/runtime.h"
#include "api/train_job.h"

// The rules that each object must meet alone. The CRDs repeat those that a schema can express, and `shunter render`
// has no API server to enforce them.
namespace shunter::render {

std::optional<api::FieldError> CheckJob(const api::TrainJob& job);
std::optional<api::FieldError> CheckRuntime(const api::Runtime& runtime);

inline constexpr std::string_view kRuntimePodPath = "spec.template.spec.replicatedJobs[0].template.spec.template.spec";

}  // namespace shunter::render
