#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "render/workload.h"

// Which of a runtime's jobs does what, and in which order.
namespace shunter::render {

inline constexpr std::string_view kAncestorLabel = "trainer.kubeflow.org/trainjob-ancestor-step";
inline constexpr std::string_view kDatasetInitializer = "dataset-initializer";
inline constexpr std::string_view kModelInitializer = "model-initializer";

std::optional<size_t> FindJob(const api::JobSetSpec& job_set, std::string_view name);
// The job with this ancestor label, else the one with this name.
std::optional<size_t> FindAncestor(const api::JobSetSpec& job_set, std::string_view ancestor);
// The job with the trainer's label; else MPI's launcher, the job named "node", or the only one.
std::optional<size_t> FindTrainer(const api::RuntimeSpec& runtime);
// The job that `numNodes` sizes. The runtime must have a trainer.
size_t FindNodes(const api::RuntimeSpec& runtime);
std::optional<size_t> FindLauncher(const api::RuntimeSpec& runtime);

// The container whose end is the pod's, and in a job that trains, the trainer. Init containers never count.
std::optional<size_t> FindMainContainer(const api::JobSetSpec& job_set, size_t job);
// Null when neither a container nor an init container has the name.
const api::Container* FindContainer(const api::PodSpec& spec, std::string_view name);

// Fills in the roles from a runtime that has been checked.
void CastRoles(const api::RuntimeSpec& runtime, Workload& workload);

// "spec.template.spec.replicatedJobs[1]", and the same down to its pod's spec.
std::string JobPath(size_t index);
std::string PodPath(size_t index);

// A TrainJob's changes to those jobs. The errors are the TrainJob's.

// Also reads what the JobSet's and the Jobs' annotations ask for, since a patch may set those.
std::optional<api::FieldError> ApplyOverrides(const api::Overrides& overrides, const api::JobSetTemplate& job_set,
                                              Workload& workload);

std::optional<api::FieldError> ApplyInitializers(const api::Initializers& initializers, const api::JobSetSpec& job_set,
                                                 Workload& workload);

}  // namespace shunter::render
