#include "manager/config.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "api/codec/codec.h"
#include "api/codec/fields.h"
#include "kube/json.h"
#include "render/validation/checker.h"
#include "render/validation/validation.h"
#include "yaml/yaml.h"

namespace shunter::manager {
namespace {

constexpr int kMaxConcurrentWrites = 64;

struct ConfigFile {
  Config config;
  devices::CatalogueData additions;
  devices::FaultSigns gpu_faults;
  std::vector<api::Opaque> runtimes;
};

void MapSeconds(api::Fields& field, std::string_view key, Seconds& value, int least = 0) {
  auto seconds = static_cast<int>(value.count());
  field.InRange(key, seconds, least, INT32_MAX);
  value = Seconds(seconds);
}

void Map(api::Fields& field, ConfigFile& file) {
  Config& config = file.config;
  MapSeconds(field, "unreachableWaitSeconds", config.timings.unreachable_wait);
  MapSeconds(field, "coolDownSeconds", config.timings.cool_down);
  MapSeconds(field, "avoidNodeSeconds", config.timings.avoid_node, 1);
  MapSeconds(field, "faultMemorySeconds", config.timings.fault_memory);
  MapSeconds(field, "stuckAfterSeconds", config.timings.stuck_after);
  MapSeconds(field, "holdAfterSeconds", config.hold_after);
  MapSeconds(field, "usageHalfLifeSeconds", config.usage_half_life, 1);
  field("autoscaleDiscoveredPools", config.scaling.discovered_pools);
  MapSeconds(field, "scaleUpTimeoutSeconds", config.scaling.timeout, 1);
  MapSeconds(field, "stockOutWaitSeconds", config.timings.stock_out_wait);
  int writes = 0;
  field.InRange("maxConcurrentWrites", writes, 1, kMaxConcurrentWrites);
  if (writes > 0) config.max_concurrent_writes = config.max_concurrent_writes_in_backlog = writes;
  field("manageAllJobs", config.manage_all_jobs);
  field("agentImage", config.agent_image);
  field.Require(config.agent_image.find_first_of(" \t\n") == std::string::npos,
                "agentImage has a space; write an image such as example.com/shunter:1");
  MapSeconds(field, "agentTimeoutSeconds", config.timings.agent_timeout, 1);
  field("gpuFaults", file.gpu_faults);
  std::optional<std::vector<std::string>> levels;
  field("topologyLevels", levels);
  render::Checker check;
  for (const std::string& label : levels.value_or(std::vector<std::string>()))
    check.LabelKey(label, "each of topologyLevels");
  if (const auto error = check.error()) field.Require(false, error->path + " " + error->text);
  if (levels) config.catalogue.set_topology_levels(std::move(*levels));
  field("catalogue", file.additions);
  field("runtimes", file.runtimes);
}

std::expected<api::Runtime, api::FieldError> ReadRuntime(const nlohmann::json& object) {
  if (kube::TextMember(object, "kind") != api::kClusterRuntimeKind) {
    return std::unexpected(api::FieldError{"kind", "must be ClusterTrainingRuntime"});
  }
  api::Runtime runtime = api::DecodeRuntime(object);
  runtime.meta = api::DecodeMeta(object);
  if (runtime.meta.name.empty()) return std::unexpected(api::FieldError{"metadata.name", "is missing"});
  if (auto error = render::CheckRuntime(runtime)) return std::unexpected(std::move(*error));
  return runtime;
}

}  // namespace

Result<Config> ParseConfig(std::string_view text) {
  const auto documents = yaml::ReadDocuments(text);
  if (!documents) return Error(documents.error());
  if (documents->empty()) return Config{};
  if (documents->size() > 1)
    return Error(fmt::format("line {}: a second document; merge it into the first", (*documents)[1].line()));

  const yaml::Document& document = documents->front();
  std::vector<api::FieldError> errors;
  auto [config, additions, gpu_faults, runtimes] = api::Read<ConfigFile>(document.value(), &errors);
  config.catalogue.set_fault_signs(std::move(gpu_faults));
  if (auto error = config.catalogue.Extend(additions)) errors.push_back({"catalogue." + error->path, error->text});
  for (size_t i = 0; i < runtimes.size(); ++i) {
    if (auto runtime = ReadRuntime(kube::Member(document.value(), "runtimes")[i])) {
      config.runtimes.push_back(std::move(*runtime));
    } else {
      errors.push_back({fmt::format("runtimes[{}].{}", i, runtime.error().path), runtime.error().text});
    }
  }
  nlohmann::json shown = document.value();
  if (shown.is_object()) shown.erase("runtimes");
  config.public_text = kube::DumpJson(shown);
  if (errors.empty()) return config;
  return Error(fmt::format("line {}: {}", document.LineOf(errors[0].path), errors[0].ToString()));
}

}  // namespace shunter::manager
