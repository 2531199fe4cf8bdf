#include "churn.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

namespace shunter::test {
namespace {

constexpr int kNodesPerModel = 4;
constexpr int kMaxUnfinishedJobs = 10;
constexpr const char* kReservation = "AcceleratorReservation";
constexpr auto kWatches = std::to_array<const char*>(
    {"pods", "pods", "trainjobs", "trainjobs", "services", "nodes", "configmaps", "acceleratorreservations"});

// What a move aims at may have gone a moment ago.
void RequireUnlessGone(const kube::Response& response) {
  if (!response.IsNotFound()) Require(response);
}

}  // namespace

bool ChurnFixture::IsFinished(const Value& job) { return job["status.completionTime"].exists(); }

void ChurnFixture::BuildCluster(uint64_t seed) {
  random_.seed(seed);
  namespaces_ = {ns(), NewNamespace()};
  for (const char* model : {"h100", "a100-80gb"}) {
    for (int index = 0; index < kNodesPerModel; ++index) {
      AddNode(nodes_.emplace_back(fmt::format("{}-{}", model, index)).Gpus(model, kGpusPerNode));
    }
  }
  job_invariants_.emplace(control_plane().Connect(), kGpusPerNode);
}

// Each fits beside the reservation, so each can finish.
void ChurnFixture::SubmitJob() {
  const int count = 1 << Between(1, 3);
  std::string choices = fmt::format("{{type: h100, count: {}}}", count);
  if (!OneIn(3)) choices += fmt::format(", {{type: a100, count: {}}}", count);
  const int workers = Between(1, count == kGpusPerNode ? 2 : 4);
  const int seconds = Between(2, 8);
  const char* tier = OneIn(2) ? "Spot" : "Guaranteed";
  const char* strategy = OneIn(3) ? "ReplaceWorker" : "Recreate";
  const int max_restarts = Between(0, 2);
  const int ttl = Between(0, 5);
  Apply(fmt::format(R"(
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata: {{name: job-{}, namespace: {}}}
spec:
  trainer: {{image: train, numNodes: {}, env: [{{name: SIM_RUN_SECONDS, value: "{}"}}]}}
  placement: {{accelerators: [{}], tier: {}}}
  recovery: {{strategy: {}, maxRestarts: {}}}
  ttlSecondsAfterFinished: {}
)",
                    ++jobs_made_, AnyOf(namespaces_), workers, seconds, choices, tier, strategy, max_restarts, ttl));
  ++tally_["job"];
}

void ChurnFixture::Move(Injector& injector, const Weather& weather) {
  if (OneIn(3)) Strike(injector, weather);
  std::vector<Value> jobs = api().List("TrainJob", "");
  std::erase_if(jobs, IsFinished);
  const int roll = Between(1, 100);
  if (roll <= 55) {
    if (jobs.size() < kMaxUnfinishedJobs) SubmitJob();
  } else if (roll <= 75) {
    DisturbPod();
  } else if (roll <= 90) {
    Disturb(jobs);
  } else if (roll <= 96) {
    ToggleNode();
  } else {
    ToggleReservation();
  }
}

void ChurnFixture::Disturb(const std::vector<Value>& jobs) {
  if (jobs.empty()) return;
  const auto suspended = std::ranges::find(jobs, "true", [](const Value& job) { return job["spec.suspend"].text(); });
  const bool resume = suspended != jobs.end();
  const Value& job = resume ? *suspended : AnyOf(jobs);
  const std::string home = job["metadata.namespace"].text();
  const std::string name = job["metadata.name"].text();
  if (resume || OneIn(2)) {
    RequireUnlessGone(api().Patch("TrainJob", home, name, fmt::format("spec: {{suspend: {}}}", !resume)));
    ++tally_[resume ? "resume" : "suspend"];
  } else {
    api().Delete("TrainJob", home, name);
    ++tally_["job deletion"];
  }
}

void ChurnFixture::DisturbPod() {
  std::vector<Value> pods = api().List("Pod", "", {.fields = "status.phase=Running"});
  if (pods.empty()) return;
  const Pod pod = Pod::From(AnyOf(pods));
  if (!OneIn(3)) {
    job_invariants_->NoteCrash(pod.object["metadata.ownerReferences.0.uid"].text());
    RequireUnlessGone(api().Patch("Pod", pod.ns, pod.name, "metadata: {annotations: {sim.shunter.dev/exit: '1'}}"));
    ++tally_["crash"];
  } else if (OneIn(2)) {
    RequireUnlessGone(api().client().Call(
        {.method = "POST",
         .path = sim::PodResource().ObjectPath(pod.ns, pod.name, "eviction"),
         .body = R"({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": ")" + pod.name + "\"}}"}));
    ++tally_["pod eviction"];
  } else {
    api().Delete("Pod", pod.ns, pod.name);
    ++tally_["pod deletion"];
  }
}

void ChurnFixture::ToggleNode() {
  if (restore_node_) return std::exchange(restore_node_, nullptr)();
  const Node& node = AnyOf(nodes_);
  if (OneIn(2)) {
    MakeUnreachable(node.name());
    restore_node_ = [this, &node] { Recover(node.name()); };
  } else {
    DeleteNode(node.name());
    restore_node_ = [this, &node] { AddNode(node); };
  }
  ++tally_["node loss"];
}

void ChurnFixture::ToggleReservation() {
  if (Get(kReservation, "half").exists()) return Delete(kReservation, "half");
  Apply(fmt::format(R"(
apiVersion: shunter.dev/v1alpha1
kind: AcceleratorReservation
metadata: {{name: half}}
spec: {{pool: h100, count: {}, namespaces: [{}]}}
)",
                    kNodesPerModel * kGpusPerNode / 2, AnyOf(namespaces_)));
  ++tally_["reservation"];
}

void ChurnFixture::Strike(Injector& injector, const Weather& weather) {
  if (weather.long_faults && OneIn(150)) {
    ++tally_["fault half-open"];
    return injector.proxy().GoHalfOpen();
  }
  if (weather.long_faults && OneIn(100)) {
    ++tally_["fault outage"];
    return injector.proxy().GoAway(Seconds(Between(0, 15)));
  }
  if (injector.armed()) return;
  constexpr int kLastKill = std::to_underlying(faults::Kind::kKillAfter);
  const bool kill = weather.kills && OneIn(2);
  const auto kind =
      static_cast<faults::Kind>(kill ? Between(0, kLastKill) : Between(kLastKill + 1, faults::kKindNames.size() - 1));
  injector.Arm(faults::Fault{kind, Between(0, 5), HitsAWatch(kind) ? AnyOf(kWatches) : ""});
  ++tally_[fmt::format("fault {}", NameOf(kind))];
}

void ChurnFixture::Calm() {
  if (restore_node_) ToggleNode();
  for (const Value& job : api().List("TrainJob", "")) {
    if (job["spec.suspend"].text() != "true") continue;
    RequireUnlessGone(api().Patch("TrainJob", job["metadata.namespace"].text(), job["metadata.name"].text(),
                                  "spec: {suspend: false}"));
  }
}

}  // namespace shunter::test
