#include "object_fixture.h"

#include <algorithm>
#include <iostream>
#include <stdexcept>

#include "log/log.h"

namespace shunter::faults {

ObjectFixture::ObjectFixture() {
  log::Configure(log::Level::kError, log::Format::kText);
  cluster_.KillOperator();
}

void ObjectFixture::TearDown() {
  EXPECT_THAT(cluster_.Breaches(), testing::IsEmpty());
  if (!HasFailure()) return;
  for (const auto& [key, pod] : cluster_.server().All("pods")) std::cout << "Pod " << Pod::From(pod) << '\n';
  for (const auto& [key, job] : cluster_.server().All(kJobs)) std::cout << key << ' ' << job["status"] << '\n';
}

void ObjectFixture::StartOperator() {
  cluster_.StartOperator();
  cluster_.Wait(Seconds(1));
}

void ObjectFixture::Eventually(const std::function<bool()>& condition, Duration limit, Where where) {
  if (cluster_.WaitFor(condition, limit)) return;
  throw std::runtime_error(
      fmt::format("{}:{}: waited in vain for {}", where.file_name(), where.line(), FormatDuration(limit)));
}

Address ObjectFixture::At(const std::string& plural, const std::string& name) const {
  const bool namespaced = plural != "nodes" && plural != kPool && plural != kReservation;
  return {plural, namespaced ? ns_ : "", name.substr(0, name.find('/')), name.ends_with("/status")};
}

void ObjectFixture::Patch(const std::string& plural, const std::string& name, const std::string& yaml) {
  cluster_.server().Patch(At(plural, name), Manifest(yaml).text());
}

sim::Value ObjectFixture::AwaitStatusOf(const std::string& plural, const std::string& name, const std::string& path,
                                        const std::string& text, Where where) {
  Eventually([&] { return Get(plural, name)["status"][path].text() == text; }, kPrompt, where);
  return Get(plural, name)["status"];
}

void ObjectFixture::AddSiteNodes(const std::string& site, int count) {
  for (int index = 0; index < count; ++index) {
    AddNode(Node(fmt::format("{}-{}", site, index)).Gpus("h100").Label("site", site));
  }
}

void ObjectFixture::AddPool(const std::string& name, const std::string& more) {
  cluster_.Create(fmt::format(
      "{{kind: AcceleratorPool, metadata: {{name: {0}}}, spec: {{nodeSelector: {{site: {0}}}, {1}}}}}", name, more));
  AwaitStatusOf(kPool, name, "observedGeneration", "1");
}

void ObjectFixture::Reserve(const std::string& name, const std::string& spec) {
  cluster_.Create(fmt::format(
      "{{kind: AcceleratorReservation, metadata: {{name: {}}}, spec: {{namespaces: [{}], {}}}}}", name, ns_, spec));
}

std::string ObjectFixture::Gang(int workers, const std::string& choices, const std::string& placement) {
  return fmt::format("trainer: {{numNodes: {}}}, placement: {{accelerators: [{}], {}}}", workers, choices, placement);
}

void ObjectFixture::AddRuntime(const std::string& pod_spec) {
  cluster_.Create(fmt::format(R"({{kind: TrainingRuntime, metadata: {{namespace: {}, name: own}}, spec: {{template: {{
      spec: {{replicatedJobs: [{{name: node, template: {{spec: {{template: {{spec: {{{}}}}}}}}}}}]}}}}}}}})",
                              ns_, pod_spec));
}

void ObjectFixture::Start(const std::string& job, const std::string& spec, Where where) {
  Submit(job, spec);
  AwaitPhase(job, "Running", where);
}

ObjectFixture::Workers ObjectFixture::Launch(int nodes, int workers, const std::string& more, Where where) {
  AddGpuNodes("h100", nodes);
  StartOperator();
  Submit("train", Gang(workers) + ", " + more);
  return AwaitAttempt(1, where);
}

void ObjectFixture::SetSuspended(const std::string& job, bool suspended) {
  Patch(kJobs, job, fmt::format("spec: {{suspend: {}}}", suspended));
}

void ObjectFixture::Complete(const std::string& job, Where where) {
  AwaitPhase(job, "Running", where);
  for (const Pod& pod : Pods(job)) EndContainer(pod, {.code = 0});
  AwaitPhase(job, "Complete", where);
}

void ObjectFixture::AwaitMessage(const std::string& job, const std::string& part, Where where) {
  Eventually([&] { return Status(job)["message"].text().contains(part); }, kPrompt, where);
}

sim::Value ObjectFixture::AwaitHistory(const std::string& job, int index, Where where) {
  const std::string path = fmt::format("history.{}", index);
  Eventually([&] { return Status(job)[path].exists(); }, kPrompt, where);
  return Status(job)[path];
}

ObjectFixture::Workers ObjectFixture::AwaitAttempt(int attempt, Where where) {
  const auto runs = [&] {
    const Value status = Status("train");
    return status["phase"].text() == "Running" && status["attempt"].number() == attempt;
  };
  Eventually(runs, kPrompt, where);
  return AwaitReadyPods("train", Status("train")["placement.numNodes"].number(), where);
}

void ObjectFixture::ExpectUndisturbed(const std::string& job) {
  const Value status = Status(job);
  EXPECT_EQ(status["phase"].text(), "Running") << job;
  EXPECT_EQ(status["attempt"].number(), 1) << job;
  const Workers pods = Pods(job);
  EXPECT_EQ(std::ssize(pods), status["placement.numNodes"].number()) << job;
  for (const Pod& pod : pods) EXPECT_FALSE(pod.deleting) << pod;
}

std::vector<std::string> ObjectFixture::EventMessages(const std::string& job, const std::string& reason) {
  std::vector<std::string> messages;
  for (const auto& [key, event] : cluster_.server().All("events")) {
    if (event["metadata.namespace"].text() != ns_ || event["involvedObject.name"].text() != job) continue;
    if (reason.empty() || event["reason"].text() == reason) messages.push_back(event["message"].text());
  }
  return messages;
}

ObjectFixture::Workers ObjectFixture::Pods(const std::string& job) {
  Workers pods;
  for (const auto& [key, object] : cluster_.server().All("pods")) {
    Pod pod = Pod::From(object);
    if (pod.ns == ns_ && pod.job == job) pods.push_back(std::move(pod));
  }
  std::ranges::sort(pods, {}, &Pod::rank);
  return pods;
}

std::vector<sim::Pod> ObjectFixture::CreatedPods(const std::string& job) {
  std::vector<Pod> pods;
  for (const ApiServer::Change& change : cluster_.server().changes()) {
    if (change.plural != "pods" || change.type != "ADDED") continue;
    Pod pod = Pod::From(change.object);
    if (pod.ns == ns_ && pod.job == job) pods.push_back(std::move(pod));
  }
  return pods;
}

ObjectFixture::Workers ObjectFixture::AwaitReadyPods(const std::string& job, size_t count, Where where) {
  Workers pods;
  const auto reached = [&] {
    pods = Pods(job);
    std::erase_if(pods, [](const Pod& pod) { return !pod.ready || pod.deleting; });
    return pods.size() == count;
  };
  Eventually(reached, kPrompt, where);
  return pods;
}

void ObjectFixture::AwaitDeleting(const Pod& pod, Where where) {
  Eventually([&] { return GetPod(pod.name).deleting; }, kPrompt, where);
}

void ObjectFixture::AwaitGone(const Pod& pod, Where where) {
  Eventually([&] { return GetPod(pod.name).uid != pod.uid; }, kPrompt, where);
}

void ObjectFixture::MarkDisrupted(const Pod& pod) {
  std::string conditions =
      fmt::format("{{type: DisruptionTarget, status: 'True', reason: PreemptionByScheduler, lastTransitionTime: '{}'}}",
                  cluster_.Now());
  for (const Value& other : GetPod(pod.name).object["status.conditions"].items()) conditions += ", " + other.text();
  cluster_.Report(pod, "conditions: [" + conditions + "]");
}

void ObjectFixture::Occupy(const std::string& name, const std::string& node, const std::string& limits) {
  cluster_.Create(fmt::format(R"({{kind: Pod, metadata: {{namespace: {0}, name: {1}}}, spec: {{nodeName: {2},
      containers: [{{name: node, image: other, resources: {{limits: {{{3}}}, requests: {{{3}}}}}}}]}}}})",
                              ns_, name, node, limits));
}

}  // namespace shunter::faults
