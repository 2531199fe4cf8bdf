#include "tiny_cluster.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <stdexcept>

#include "../fixtures.h"
#include "api/codec/codec.h"

namespace shunter::lifecycle {
namespace {

constexpr const char* kGpuName = "nvidia.com/gpu";

constexpr int kMaxPasses = 50;

const api::Node& H100Node() {
  static const api::Node node = FromYaml(api::DecodeNode, R"(
metadata: {labels: {nvidia.com/gpu.product: NVIDIA-H100-80GB-HBM3}}
status: {capacity: {nvidia.com/gpu: "8", cpu: "96", memory: 1Ti, pods: "110"}}
)");
  return node;
}

bool HasActions(const Actions& actions) {
  return actions.store_runtime || actions.create_service || actions.delete_job || actions.retry_refused ||
         !actions.create_mounted.empty() || !actions.create.empty() || !actions.read.empty() ||
         !actions.remove.empty() || !actions.stop_sidecars.empty();
}

}  // namespace

TinyCluster::TinyCluster(int nodes, int workers, const std::string& more)
    : Simulator(TheSettings(), *this, *ParseTime("2030-01-01T00:00:00Z")), workers_(workers) {
  api::Node node = H100Node();
  for (int index = 0; index < nodes; ++index) {
    node.name = fmt::format("node-{}", index);
    Apply(node);
  }
  Apply(*TheRuntime());
  EditSpec(more);
}

void TinyCluster::EditSpec(const std::string& more) {
  const api::TrainJob edited =
      FromYaml(api::DecodeTrainJob,
               fmt::format("{{metadata: {{namespace: lab, name: train}}, spec: {{trainer: {{numNodes: {}}}, placement: "
                           "{{accelerators: [{{type: h100, count: 8}}]}}, {}}}}}",
                           workers_, more));
  if (!edited.errors.empty()) throw std::invalid_argument(edited.errors.front().ToString());
  Apply(edited);
}

void TinyCluster::UseRuntime(const std::string& spec) {
  const auto runtime = std::make_shared<const api::Runtime>(
      FromYaml(api::DecodeRuntime, "{metadata: {name: torch-distributed}, spec: {" + spec + "}}"));
  const Resolution resolution = Resolve(store().jobs.at(kKey), runtime, TheSettings().catalogue);
  if (!resolution.blueprint) throw std::invalid_argument(resolution.blueprint.error().message);
  Apply(*runtime);
  Apply(FromYaml(api::DecodeNode, "{metadata: {name: aside}, status: {capacity: {pods: '110'}}}"));
}

bool TinyCluster::Answers(const std::string& node) const {
  return !store().nodes.contains(node) || store().nodes.at(node).readiness == api::Readiness::kReady;
}

void TinyCluster::SetReachable(const std::string& node, bool reachable) {
  if (reachable == Answers(node)) return;
  api::Node changed = store().nodes.at(node);
  changed.readiness = reachable ? api::Readiness::kReady : api::Readiness::kUnreachable;
  changed.readiness_since = now();
  Apply(changed);
}

void TinyCluster::OnDecision(const api::TrainJob& job, const Decision& decision) {
  const api::TrainJobStatus& before = job.status;
  const api::TrainJobStatus& after = decision.status;
  EXPECT_FALSE(decision.change == StatusChange::kDecisive && HasActions(decision.actions)) << "acted before storing";
  EXPECT_EQ(decision.change == StatusChange::kNone, before == after);
  EXPECT_LE(after.restarts, snapshot().cluster.FindJob(kKey)->resolution.recovery.max_restarts);
  EXPECT_GE(after.attempt, before.attempt);
  EXPECT_TRUE(!decision.wake_at || *decision.wake_at > now()) << "would wake for ever";
  if (before.IsFinished()) {
    EXPECT_TRUE(after.phase == before.phase && after.history == before.history && decision.actions.create.empty())
        << "a finished job moved on";
  }
  for (const Deletion& deletion : decision.actions.remove) {
    EXPECT_FALSE(deletion.force && Answers(deletion.worker->node)) << "forced a pod off a Ready node";
  }
  for (const render::Seat& seat : decision.actions.create) {
    for (const WorkerPtr& other : pods()) {
      if (other->terminal) continue;
      EXPECT_NE(other->id(), seat.pod) << "two live pods share rank " << other->rank;
      EXPECT_TRUE(seat.pinned_node.empty() || SeatOf(*other).pinned_node != seat.pinned_node)
          << "two pods share the devices of " << seat.pinned_node;
    }
  }
}

bool TinyCluster::Pass() {
  const bool decided = RunOperator();
  const bool stored = StoreStatuses();
  return RunScheduler() || decided || stored;
}

void TinyCluster::Settle() {
  for (int passes = 0; Pass(); ++passes) {
    if (passes == kMaxPasses) throw std::runtime_error("the operator does not settle: " + status().message);
  }
}

WorkerPtr TinyCluster::PodOf(api::PodId pod) const {
  const std::vector<WorkerPtr> all = pods();
  const auto found = std::ranges::find(all.rbegin(), all.rend(), pod, &api::Worker::id);
  return found == all.rend() ? nullptr : *found;
}

void TinyCluster::Exit(api::PodId pod, int code) {
  if (const WorkerPtr found = PodOf(pod); found && found->started && Answers(found->node))
    Simulator::Exit(*found, code);
}

void TinyCluster::Evict(api::PodId pod) {
  if (const WorkerPtr found = PodOf(pod); found && !found->terminal) {
    api::Worker evicted = *found;
    evicted.disruption = {"EvictionByEvictionAPI"};
    SetPod(evicted);
  }
  Delete(pod);
}

void TinyCluster::Delete(api::PodId pod) {
  if (const WorkerPtr found = PodOf(pod)) DeletePod(*found);
}

void TinyCluster::MakeReady(int rank) {
  api::Worker pod = *PodOf(rank);
  pod.ready = true;
  SetPod(pod);
}

void TinyCluster::Report(int rank, const std::string& status, const std::string& metadata) {
  const WorkerPtr pod = PodOf(rank);
  if (!pod) return;
  const std::string text = fmt::format(R"(
metadata: {{
  name: {}, namespace: lab, uid: "{}", resourceVersion: "{}", annotations: {{{}: "{}", {}: "{}"}},
  creationTimestamp: "{}",
  ownerReferences: [{{apiVersion: {}, kind: TrainJob, name: train, uid: "{}", controller: true}}], {} }}
spec: {{nodeName: {}, containers: [{{name: node, resources: {{requests: {{{}: "8"}}}}}}]}}
status: {{{}}}
)",
                                       pod->name, pod->uid, ++reports_, api::kRankKey, rank, api::kGenerationKey,
                                       pod->generation, FormatTime(pod->created), api::kTrainerApiVersion, pod->job_uid,
                                       metadata, pod->node, kGpuName, status);
  SetPod(api::WithEarlierSight(*FromYaml(api::DecodePod, text)->worker, *pod));
}

}  // namespace shunter::lifecycle
