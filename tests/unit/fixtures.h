#pragma once

#include <memory>
#include <stdexcept>
#include <string>

#include "api/codec/codec.h"
#include "devices/catalogue.h"
#include "yaml/yaml.h"

// What the clusters in memory share.
namespace shunter {

template <typename Decode>
auto FromYaml(Decode decode, const std::string& text) {
  const auto documents = yaml::ReadDocuments(text);
  if (!documents) throw std::invalid_argument(documents.error() + " in " + text);
  return decode(documents->front().value());
}

inline const devices::Catalogue& TheCatalogue() {
  static const devices::Catalogue catalogue = devices::Catalogue::BuiltIn();
  return catalogue;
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
