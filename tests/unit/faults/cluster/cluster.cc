#include "cluster.h"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>
#include <ranges>
#include <sstream>
#include <stdexcept>
#include <utility>

#include "base/text.h"
#include "sim/node.h"

namespace shunter::faults {
namespace {

constexpr std::chrono::minutes kPatience{10};

Address JobAt(const std::string& job) {
  return {"trainjobs", job.substr(0, job.find('/')), job.substr(job.find('/') + 1)};
}

std::string Describe(const ApiServer::Change& change) {
  const sim::Value& object = change.object;
  std::string line =
      fmt::format("version {}: {} {} {}", change.version, change.type, change.plural, object["metadata.name"].text());
  for (const char* path : {"spec.nodeName", "metadata.deletionTimestamp", "status.phase", "status.attempt",
                           "status.reason", "status.message", "reason"}) {
    if (object[path].exists()) line += " | " + object[path].text();
  }
  return line;
}

}  // namespace

Cluster::Cluster(int seed, std::optional<Fault> fault, bool tracing)
    : timeline_(seed, tracing),
      server_(timeline_),
      nodes_(timeline_, server_),
      agents_(timeline_, server_, nodes_),
      saboteur_(timeline_, server_, std::move(fault), [this] { ReplaceOperator(); }) {
  server_.Observe([this](const ApiServer::Change& change) { OnChange(change); });
  AddRuntime("torch-distributed");
  StartOperator();
}

void Cluster::OnChange(const ApiServer::Change& change) {
  timeline_.Trace([&] { return Describe(change); });
  if (change.plural == "nodes") invariants_.SeeNode(change.object);
  if (change.plural != "pods") return;
  invariants_.SeePod(change.object, change.type == "DELETED");
  if (change.type == "ADDED") ++outcome_.created[PodKey(change.object)];
  if (change.type == "DELETED") ++outcome_.deleted[PodKey(change.object)];
}

void Cluster::KillOperator() {
  operators_.back().Kill();
  agents_.HangUp();
}

void Cluster::StartOperator() { operators_.emplace_back(timeline_, server_, agents_, saboteur_); }

// Its container restarts, or a standby waits for the Lease to run out.
void Cluster::ReplaceOperator() {
  KillOperator();
  timeline_.After(timeline_.BriefOrLong(Duration(20), Seconds(17)), [this] { StartOperator(); });
}

void Cluster::AddNodes(const std::string& model, int count) {
  for (int i = 0; i < count; ++i) server_.Create(sim::Node(fmt::format("{}-{}", model, i)).Gpus(model).Manifest());
}

void Cluster::AddRuntime(const std::string& name) {
  std::ostringstream text;
  text << std::ifstream(SHUNTER_SOURCE_DIR "/examples/runtimes/" + name + ".yaml").rdbuf();
  Create(text.str());
}

void Cluster::Submit(const std::string& job, const std::string& spec) {
  const Address address = JobAt(job);
  Create(
      fmt::format("{{apiVersion: trainer.kubeflow.org/v1alpha1, kind: TrainJob, metadata: {{namespace: {}, name: {}}}, "
                  "spec: {{{}}}}}",
                  address.ns, address.name, spec));
}

void Cluster::Edit(const std::string& job, const std::string& spec) {
  server_.Patch(JobAt(job), Manifest("spec: {" + spec + "}").text());
}

void Cluster::Delete(const std::string& job) { server_.Delete(JobAt(job)); }

void Cluster::Evict(const sim::Pod& pod) {
  nodes_.time_to_stop[pod.uid] = Seconds(25);
  server_.Patch({"pods", pod.ns, pod.name, /*status=*/true}, R"({"status":{"conditions":[
      {"type":"DisruptionTarget","status":"True","reason":"EvictionByEvictionAPI"}]}})");
  server_.Delete({"pods", pod.ns, pod.name});
}

void Cluster::Report(const sim::Pod& pod, const std::string& status) {
  server_.Patch({"pods", pod.ns, pod.name, /*status=*/true}, Manifest("status: {" + status + "}").text());
}

void Cluster::Tell(const sim::Pod& pod, const std::string& reason, const std::string& message,
                   const std::string& object) {
  Create(fmt::format(R"({{kind: Event, metadata: {{namespace: {0}, name: event-{1}}}, reason: {2}, message: '{3}',
                         involvedObject: {{kind: Pod, namespace: {0}, name: {4}, uid: {5}, {6}}}}})",
                     pod.ns, server_.changes().size(), reason, message, pod.name, pod.uid, object));
}

void Cluster::LoseNode(const std::string& node) { SetReady(node, "Unknown"); }

void Cluster::SetReady(const std::string& node, const std::string& ready) {
  nodes_.silent.erase(node);
  if (ready != "True") nodes_.silent.insert(node);
  EditNode(node, fmt::format("status: {{conditions: [{{type: Ready, status: '{}', lastTransitionTime: '{}'}}]}}", ready,
                             Now()));
}

void Cluster::EditNode(const std::string& node, const std::string& patch) {
  server_.Patch({"nodes", "", node}, Manifest("{" + patch + "}").text());
}

void Cluster::Label(const std::string& node, const std::string& label) {
  EditNode(node, "metadata: {labels: {" + label + ": 'true'}}");
}

std::vector<std::string> Cluster::Breaches() const {
  std::vector<std::string> breaches = invariants_.breaches();
  breaches.insert(breaches.end(), agents_.breaches().begin(), agents_.breaches().end());
  return breaches;
}

bool Cluster::WaitFor(const std::function<bool()>& done, Duration limit) {
  size_t seen = 0;
  const auto now_done = [&] {
    return std::exchange(seen, server_.changes().size()) != server_.changes().size() && done();
  };
  return timeline_.RunUntil(now_done, limit);
}

void Cluster::Await(const std::string& what, const std::function<bool()>& done) {
  if (!WaitFor(done, kPatience)) throw std::runtime_error("waited in vain for " + what);
}

std::string Cluster::Status(const std::string& job, const std::string& path) const {
  return server_.Find(JobAt(job))["status"][path].text();
}

void Cluster::Await(const std::string& job, const std::string& path, const std::string& value) {
  Await(fmt::format("the {} of {} to be {}", path, job, value), [&] { return Status(job, path) == value; });
}

std::vector<sim::Pod> Cluster::AwaitPods(const std::string& job, size_t count, const std::string& phase) {
  std::vector<sim::Pod> pods;
  Await(fmt::format("{} {} pods of {}", count, phase, job), [&] {
    pods.clear();
    for (const auto& [key, object] : server_.All("pods")) {
      if (object["status.phase"].text() != phase) continue;
      sim::Pod pod = sim::Pod::From(object);
      if (pod.ns + "/" + pod.job == job && !pod.deleting) pods.push_back(std::move(pod));
    }
    return pods.size() == count;
  });
  return pods;
}

Outcome Cluster::Finish() {
  timeline_.RunFor(2 * kPatience);
  saboteur_.End();
  // The last fault may have brought a new leader.
  timeline_.RunFor(kPatience / 2);
  const size_t writes = saboteur_.writes();
  const size_t changes = server_.changes().size();

  timeline_.RunFor(kPatience);
  // While devices are in use, that is stored every four minutes.
  const auto is_running = [](const auto& entry) {
    return entry.second["status.phase"].text() != "Succeeded" && entry.second["status.phase"].text() != "Failed";
  };
  const auto periodic = [&](const char* plural) {
    return std::min<int64_t>(
        std::ranges::count(server_.changes() | std::views::drop(changes), plural, &ApiServer::Change::plural), 3);
  };
  const auto allowed =
      std::ranges::any_of(server_.All("pods"), is_running) ? periodic("deviceusages") + periodic("teams") : 0;
  if (std::cmp_greater(saboteur_.writes() - writes, allowed)) throw std::runtime_error("the operator goes on writing");
  outcome_.end_state["the operator's books"] = operators_.back().DescribeCache();
  for (const auto& [trainer, starts] : agents_.starts()) outcome_.end_state[trainer] = Plural(starts, "start");
  for (const auto& [plural, objects] : server_.objects()) {
    // Events are written at best effort. Use depends on the timing, and UsageTest follows it over new leaders.
    if (plural == "events" || plural == "deviceusages") continue;
    for (const auto& [key, object] : objects) AddToEndState(outcome_, object["kind"].text(), object);
  }
  return outcome_;
}

}  // namespace shunter::faults
