#include "shared_cluster.h"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "../fixtures.h"
#include "api/codec/codec.h"

namespace shunter::test {

using lifecycle::WorkerPtr;

std::string Wanting(int workers, int count, const std::string& more) {
  return fmt::format("placement: {{accelerators: [{{type: h100, count: {}, numNodes: {}}}], {}}}", count, workers,
                     more);
}

SharedCluster::SharedCluster(placement::Scaling scaling) : SharedCluster(&TheSettings(scaling.discovered_pools)) {}

SharedCluster::SharedCluster(const engine::Settings* settings)
    : Simulator(*settings, *this, *ParseTime("2030-01-01T00:00:00Z")) {
  Apply(*TheRuntime());
}

void SharedCluster::AddNode(const std::string& name, const std::string& labels, const std::string& devices) {
  api::Node node =
      FromYaml(api::DecodeNode,
               fmt::format("{{metadata: {{name: {}, labels: {{{}}}}}, status: {{capacity: {{pods: 110, {}}}}}}}", name,
                           labels, devices));
  node.labels.emplace("nvidia.com/gpu.product", "NVIDIA-H100-80GB-HBM3");
  Apply(node);
}

void SharedCluster::SetPool(const std::string& name, const std::string& spec) {
  Apply(FromYaml(api::DecodePool, fmt::format("{{metadata: {{name: {}}}, spec: {{{}}}}}", name, spec)));
}

void SharedCluster::SetReservation(const std::string& name, const std::string& spec) {
  const auto edited =
      FromYaml(api::DecodeReservation, fmt::format("{{metadata: {{name: {}}}, spec: {{{}}}}}", name, spec));
  if (edited.error) throw std::invalid_argument(edited.error->ToString());
  Apply(edited);
}

void SharedCluster::Bind(const WorkerPtr& pod, const std::string& node) {
  api::Worker bound = *pod;
  bound.node = node;
  bound.bound = WholeSeconds(now());
  bound.started = bound.ready = true;
  bound.unschedulable.reset();
  SetPod(std::move(bound));
}

void SharedCluster::Autoscale(const std::string& job, api::ScaleSignal signal) {
  for (const WorkerPtr& pod : PodsOf(job)) {
    if (pod->node.empty()) Announce({pod->uid, pod->ns + "/" + pod->name, signal, now(), "its own words"});
  }
}

void SharedCluster::Apply(const std::string& job, const std::string& spec) {
  api::TrainJob edited = FromYaml(api::DecodeTrainJob, "spec: {" + spec + "}");
  if (!edited.errors.empty()) throw std::invalid_argument(edited.errors.front().ToString());
  edited.meta = {.name = job.substr(job.find('/') + 1), .ns = job.substr(0, job.find('/'))};
  Apply(edited);
}

void SharedCluster::Exit(const std::string& job, int code, std::optional<int> only_rank) {
  for (const WorkerPtr& pod : PodsOf(job)) {
    if (!pod->started || pod->terminal || pod->rank != only_rank.value_or(pod->rank)) continue;
    Simulator::Exit(*pod, code);
    if (code != 0) return;
  }
}

bool SharedCluster::RunNodes() {
  const bool bound = RunScheduler();
  return RunKubelets() || bound;
}

std::vector<WorkerPtr> SharedCluster::PodsOf(const std::string& job) const {
  std::vector<WorkerPtr> pods = Simulator::PodsOf(job);
  std::ranges::stable_sort(pods, {}, &api::Worker::rank);
  return pods;
}

std::string SharedCluster::StateOf(const std::string& job) const {
  const api::TrainJobStatus& status = Status(job);
  if (status.phase == api::Phase::kRunning) return "Running";
  return fmt::format("{}/{}", status.phase ? NameOf(*status.phase) : "", status.reason);
}

}  // namespace shunter::test
