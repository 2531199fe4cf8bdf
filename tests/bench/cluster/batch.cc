#include "bench/batch.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "bench/arena.h"
#include "support/process.h"
#include "support/wait.h"

namespace shunter::bench {

using nlohmann::json;

json TrainJobOf(const Batch& batch, int index) {
  json job = {{"apiVersion", "trainer.kubeflow.org/v1alpha1"}, {"kind", "TrainJob"}};
  job["metadata"]["name"] = fmt::format("{}-{}", batch.name, index);
  job["spec"]["runtimeRef"]["name"] = "torch-distributed";
  job["spec"]["trainer"] = {{"numNodes", batch.workers}, {"command", batch.command}};
  if (batch.in_place) job["spec"]["recovery"]["strategy"] = "InPlace";
  job["spec"]["placement"]["accelerators"].push_back({{"type", "h100"}, {"count", batch.gpus}});
  return job;
}

json Render(const Batch& batch) {
  std::string manifests;
  for (int index = 0; index < batch.jobs; ++index) manifests += "---\n" + TrainJobOf(batch, index).dump() + "\n";
  for (int index = 0; index * kGpusPerNode < batch.workers * batch.gpus; ++index) {
    manifests += "---\n" + NodeAt(index).Manifest().text() + "\n";
  }
  const test::Output output = test::RunCommand({SHUNTER_BINARY, "render", "-f", "-", "-o", "json"}, manifests);
  if (output.code != 0 || !output.err.empty()) test::Fail("shunter render said: " + output.err);
  return std::move(json::parse(output.out).at("items"));
}

json& PinOf(json& pod) {
  return pod.at(
      json::json_pointer("/spec/affinity/nodeAffinity/requiredDuringSchedulingIgnoredDuringExecution"
                         "/nodeSelectorTerms/0/matchFields/0/values/0"));
}

}  // namespace shunter::bench
