#pragma once

#include <expected>
#include <optional>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "render/workload.h"

namespace shunter::render {

// Reads the annotation's short form: "h100:8, a100:8, mig-3g.40gb, any".
Result<std::vector<api::AcceleratorChoice>> ParseChoiceList(std::string_view text);

// What the job and its runtime say outside the list of choices.
struct ChoiceDefaults {
  std::optional<devices::DeviceRequest> devices;  // From the trainer's resources.
  bool devices_from_job = false;
  int num_nodes = 1;
  std::optional<int> own_num_nodes;           // The job's, not its runtime's.
  std::optional<api::ElasticPolicy> elastic;  // Its least overrides any other number of workers.
  Framework framework = Framework::kPlain;
  std::vector<std::string> pools;
  std::optional<api::RequestedTier> tier;  // ResolveChoices works it out.
};

// The job's field, else its annotation, else the runtime's list, else the trainer's resources as the single choice.
std::expected<std::vector<Choice>, Defect> ResolveChoices(const api::TrainJob& job, const api::Runtime& runtime,
                                                          ChoiceDefaults defaults, const devices::Catalogue& catalogue);

// Follows each choice with its larger sizes. A TPU slice has only the one.
void AddElasticSizes(const api::ElasticPolicy& policy, std::vector<Choice>& choices);

// Refuses variables that the framework must set itself. The error's path is "[i].name".
std::optional<api::FieldError> CheckReservedEnv(const std::vector<api::EnvVar>& env, Framework framework);

}  // namespace shunter::render
