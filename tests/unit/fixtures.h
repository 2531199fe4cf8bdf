#pragma once

#include <cstdlib>
#include <memory>
#include <stdexcept>
#include <string>

#include "api/codec/codec.h"
#include "engine/settings.h"
#include "yaml/yaml.h"

// What the tests on the simulator share.
namespace shunter {

template <typename Decode>
auto FromYaml(Decode decode, const std::string& text) {
  const auto documents = yaml::ReadDocuments(text);
  if (!documents) throw std::invalid_argument(documents.error() + " in " + text);
  return decode(documents->front().value());
}

// SHUNTER_SEEDS runs a longer or a shorter search.
inline int SeedsOr(int usual) {
  const char* wanted = std::getenv("SHUNTER_SEEDS");
  return wanted != nullptr ? std::stoi(wanted) : usual;
}

// Every change is written at once, so that a test need not wait to read it.
inline const engine::Settings& TheSettings(bool autoscale_discovered_pools = false) {
  static const engine::Settings kFixed{.paced = false};
  static const engine::Settings kAutoscaled{.scaling = {.discovered_pools = true}, .paced = false};
  return autoscale_discovered_pools ? kAutoscaled : kFixed;
}

inline std::shared_ptr<const api::Runtime> TheRuntime() {
  static const auto runtime = std::make_shared<const api::Runtime>(FromYaml(api::DecodeRuntime, R"(
metadata: {name: torch-distributed}
spec:
  mlPolicy: {torch: {}}
  template:
    spec:
      replicatedJobs:
        - name: node
          template:
            metadata: {labels: {trainer.kubeflow.org/trainjob-ancestor-step: trainer}}
            spec: {template: {spec: {containers: [{name: node, image: train}]}}}
)"));
  return runtime;
}

}  // namespace shunter
