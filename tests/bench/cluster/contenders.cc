#include "bench/contenders.h"

#include <fmt/core.h>

#include <array>
#include <nlohmann/json.hpp>
#include <utility>

#include "sim/pod_watch.h"
#include "support/chart.h"
#include "support/control_plane.h"
#include "support/wait.h"

namespace shunter::bench {
namespace {

using nlohmann::json;
using Requests = std::vector<kube::Request>;

kube::Request Create(const kube::Resource& resource, const json& object) {
  return {.method = "POST", .path = resource.CollectionPath(kNamespace), .body = object.dump()};
}

kube::Resource Services() { return {.version = "v1", .plural = "services"}; }

class Shunter final : public Contender {
 public:
  explicit Shunter(Arena& /*arena*/) : operator_(ChartDefaults()) {
    test::Eventually([this] { return operator_.Log().contains("msg=leading"); });
  }

  Requests Prepare(const Batch& batch) override { return SubmissionOf(batch); }

  std::optional<pid_t> process() override { return operator_.process().pid(); }

 private:
  test::Operator operator_;
};

// Only the calls that no controller can avoid, from bodies that are ready beforehand.
class Floor final : public Contender {
 public:
  explicit Floor(Arena& arena) : arena_(arena) {}

  Requests Prepare(const Batch& batch) override {
    Requests requests;
    deletions_.clear();
    replacements_.clear();
    gpus_taken_ += (batch.gpus - gpus_taken_ % batch.gpus) % batch.gpus;
    for (json& object : Render(batch)) {
      if (object.at("kind") == "Service") {
        requests.push_back(Create(Services(), object));
        continue;
      }
      PinOf(object) = NodeAt(std::exchange(gpus_taken_, gpus_taken_ + batch.gpus) / kGpusPerNode).name();
      requests.push_back(Create(sim::PodResource(), object));
      const std::string name = object["metadata"]["name"];
      deletions_.push_back({.method = "DELETE", .path = sim::PodResource().ObjectPath(kNamespace, name)});
      replacements_.push_back(requests.back());
    }
    return requests;
  }

  // No new pod may start beside an old one.
  void Recover(const Batch& batch) override {
    arena_.tally().Await(batch.name, &PodTally::Counts::failed, 1);
    arena_.sender().Send(std::move(deletions_));
    arena_.tally().Await(batch.name, &PodTally::Counts::gone, batch.pods());
    arena_.sender().Send(std::move(replacements_));
  }

  std::optional<pid_t> process() override { return std::nullopt; }

 private:
  Arena& arena_;
  int gpus_taken_ = 0;
  Requests deletions_;
  Requests replacements_;
};

// The same pods but for their pins, since a Job has one template for all.
class IndexedJob final : public Contender {
 public:
  explicit IndexedJob(Arena& arena) : arena_(arena) {}

  Requests Prepare(const Batch& batch) override {
    Requests requests;
    json objects = Render(batch);
    for (size_t at = 0; at < objects.size(); at += 1 + batch.workers) {
      last_ = JobOf(std::move(objects.at(at + 1)), batch.workers);
      requests.push_back(Create(Services(), objects.at(at)));
      requests.push_back(Create(Jobs(), last_));
    }
    return requests;
  }

  // A Job restarts no gang, so it is replaced at the first failure, with no wait for the Job to report that.
  void Recover(const Batch& batch) override {
    const std::string name = last_["metadata"]["name"];
    last_["metadata"]["name"] = name + "-again";
    arena_.tally().Await(batch.name, &PodTally::Counts::failed, 1);
    arena_.sender().Send({{.method = "DELETE",
                           .path = Jobs().ObjectPath(kNamespace, name),
                           .query = {{"propagationPolicy", "Background"}}}});
    arena_.tally().Await(batch.name, &PodTally::Counts::gone, batch.pods());
    arena_.sender().Send({Create(Jobs(), last_)});
  }

  // It has no process of its own.
  std::optional<pid_t> process() override { return test::ControlPlane::Get().ProcessOf("controller-manager"); }

 private:
  static kube::Resource Jobs() { return {"batch", "v1", "jobs"}; }

  static json JobOf(json pod, int workers) {
    json& labels = pod["metadata"]["labels"];
    json& annotations = pod["metadata"]["annotations"];
    json job = {{"apiVersion", "batch/v1"}, {"kind", "Job"}};
    job["metadata"]["name"] = labels.at("batch.kubernetes.io/job-name");
    // The controller sets these itself.
    for (const char* key : {"batch.kubernetes.io/job-name", "batch.kubernetes.io/controller-uid", sim::kRankLabel}) {
      labels.erase(key);
      annotations.erase(key);
    }
    pod["spec"].erase("hostname");
    pod["spec"].erase("affinity");
    job["spec"] = {
        {"completionMode", "Indexed"}, {"completions", workers}, {"parallelism", workers}, {"backoffLimit", 0}};
    job["spec"]["template"] = {{"metadata", {{"labels", labels}, {"annotations", annotations}}}, {"spec", pod["spec"]}};
    return job;
  }

  Arena& arena_;
  json last_;
};

template <typename T>
std::unique_ptr<Contender> Make(Arena& arena) {
  return std::make_unique<T>(arena);
}

constexpr auto kContenderKinds = std::to_array<ContenderKind>({
    {kFloor, "The floor", Make<Floor>},
    {kShunter, "Shunter", Make<Shunter>},
    {kIndexedJob, "Indexed Job", Make<IndexedJob>},
});

}  // namespace

std::span<const ContenderKind> ContenderKinds() { return kContenderKinds; }

Requests SubmissionOf(const Batch& batch) {
  Requests requests;
  requests.reserve(batch.jobs);
  for (int index = 0; index < batch.jobs; ++index) {
    requests.push_back(Create({"trainer.kubeflow.org", "v1alpha1", "trainjobs"}, TrainJobOf(batch, index)));
  }
  return requests;
}

test::OperatorOptions ChartDefaults() {
  return {.config = test::RenderChart("config.yaml").at(0)["data"].Key("config.yaml").text(),
          .leader_elect = true,
          .kubeconfig = test::OperatorAccount::Get().kubeconfig()};
}

}  // namespace shunter::bench
