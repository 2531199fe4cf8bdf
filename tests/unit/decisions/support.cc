#include "support.h"

#include "api/codec/codec.h"
#include "support/api.h"

namespace shunter::test {

const devices::Catalogue& BuiltIn() {
  static const devices::Catalogue kCatalogue = devices::Catalogue::BuiltIn();
  return kCatalogue;
}

Value Yaml(const std::string& text) { return ParseYaml(text).at(0); }

api::Node Decode(const Node& node) { return api::DecodeNode(node.Manifest().json()); }

std::string Job(const std::string& spec, const std::string& metadata) {
  return "{apiVersion: trainer.kubeflow.org/v1alpha1, kind: TrainJob, metadata: {" + metadata + "}, spec: {" + spec +
         "}}\n---\n";
}

std::string Runtime(const std::string& pod_template, const std::string& spec) {
  return "{apiVersion: trainer.kubeflow.org/v1alpha1, kind: ClusterTrainingRuntime, "
         "metadata: {name: torch-distributed}, "
         "spec: {template: {spec: {replicatedJobs: [{name: node, template: {spec: {template: {" +
         pod_template + "}}}}]}}, " + spec + "}}\n---\n";
}

std::string Document(const Node& node) { return node.Manifest().text() + "\n---\n"; }

std::string Choices(const std::string& list) { return "placement: {accelerators: [" + list + "]}"; }

Result<cli::Rendered> TryRender(const std::string& text, int choice) {
  return cli::RenderFiles({{"in.yaml", text}}, {.choice = choice, .json = true}, BuiltIn());
}

std::string Refusal(const std::string& text) {
  const auto rendered = TryRender(text);
  return rendered ? "it was accepted" : rendered.error();
}

}  // namespace shunter::test
