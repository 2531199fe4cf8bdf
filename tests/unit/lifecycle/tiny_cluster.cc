#include "tiny_cluster.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <stdexcept>

#include "../fixtures.h"
#include "api/codec/codec.h"
#include "lifecycle/holding.h"
#include "render/layout.h"

namespace shunter::lifecycle {
namespace {

constexpr const char* kGpuName = "nvidia.com/gpu";
constexpr Seconds kGracePeriod{30};
constexpr int kMaxPasses = 50;

const api::Node& H100Node() {
  static const api::Node node = FromYaml(api::DecodeNode, R"(
metadata: {labels: {nvidia.com/gpu.product: NVIDIA-H100-80GB-HBM3}}
status: {capacity: {nvidia.com/gpu: "8", cpu: "96", memory: 1Ti, pods: "110"}}
)");
  return node;
}

class NoOtherJobs : public JobDirectory {
  const api::TrainJob* FindStored(std::string_view /*key*/) const override { return nullptr; }
  std::vector<const api::TrainJob*> DependantsOf(std::string_view /*key*/) const override { return {}; }
};

bool HasActions(const Actions& actions) {
  return actions.store_runtime || actions.create_service || actions.delete_job || actions.retry_refused ||
         !actions.supply.empty() || !actions.create.empty() || !actions.read.empty() || !actions.remove.empty() ||
         !actions.stop_sidecars.empty();
}

}  // namespace

TinyCluster::TinyCluster(int nodes, int workers, const std::string& more)
    : workers_(workers), now_(*ParseTime("2030-01-01T00:00:00Z")), runtime_(TheRuntime()) {
  job_.meta = {.name = "train", .ns = "lab", .uid = "job", .created = now_};
  for (int index = 0; index < nodes; ++index) {
    const std::string name = fmt::format("node-{}", index);
    nodes_.emplace(name, H100Node()).first->second.name = name;
  }
  EditSpec(more);
  RestartOperator();
}

void TinyCluster::EditSpec(const std::string& more) {
  const api::TrainJob edited = FromYaml(
      api::DecodeTrainJob,
      fmt::format("spec: {{trainer: {{numNodes: {}}}, placement: {{accelerators: [{{type: h100, count: 8}}]}}, {}}}",
                  workers_, more));
  if (!edited.errors.empty()) throw std::invalid_argument(edited.errors.front().ToString());
  job_.spec = edited.spec;
  job_.meta.generation = job_.meta.generation.value_or(0) + 1;
  resolution_ = Resolve(job_, runtime_, TheCatalogue());
}

void TinyCluster::UseRuntime(const std::string& spec) {
  runtime_ = std::make_shared<const api::Runtime>(FromYaml(api::DecodeRuntime, "spec: {" + spec + "}"));
  resolution_ = Resolve(job_, runtime_, TheCatalogue());
  if (!resolution_.blueprint) throw std::invalid_argument(resolution_.blueprint.error().message);
}

void TinyCluster::RestartOperator() {
  books_.emplace(TheCatalogue());
  for (const auto& [name, node] : nodes_) books_->SetNode(node);
  children_ = {.service = children_.service, .runtime_stored = children_.runtime_stored};
  wake_at_.reset();
}

void TinyCluster::SetReachable(const std::string& node, bool reachable) {
  if (reachable == Answers(node)) return;
  api::Node& changed = nodes_.at(node);
  changed.readiness = reachable ? api::Readiness::kReady : api::Readiness::kUnreachable;
  changed.readiness_since = now_;
  books_->SetNode(changed);
}

Decision TinyCluster::Decide() {
  children_.workers.clear();
  for (const api::Worker& pod : pods_) children_.workers.push_back(std::make_shared<const api::Worker>(pod));
  books_->SetHolding(job_.meta.Key(), HoldingOf(job_, job_.status, resolution_, children_.workers, *books_));
  const Surroundings surroundings;
  const NoOtherJobs jobs;
  const World world{*books_, {}, surroundings, jobs, {}, now_};
  Decision decision = Step(job_, resolution_, children_, world, nullptr);
  if (!decision.applicant) return decision;
  placement::Queue queue(*books_, Seconds(600));
  queue.Set(*decision.applicant);
  const placement::Round round = queue.Serve(now_);
  const placement::Verdict verdict = round.grants.empty() ? *queue.VerdictOf(job_.meta.Key()) : round.grants[0].verdict;
  return Step(job_, resolution_, children_, world, &verdict);
}

void TinyCluster::CheckRules(const Decision& decision) const {
  const api::TrainJobStatus& before = job_.status;
  const api::TrainJobStatus& after = decision.status;
  EXPECT_FALSE(decision.change == StatusChange::kDecisive && HasActions(decision.actions)) << "acted before storing";
  EXPECT_EQ(decision.change == StatusChange::kNone, before == after);
  EXPECT_LE(after.restarts, resolution_.recovery.max_restarts);
  EXPECT_GE(after.attempt, before.attempt);
  EXPECT_TRUE(!decision.wake_at || *decision.wake_at > now_) << "would wake for ever";
  if (before.IsFinished()) {
    EXPECT_TRUE(after.phase == before.phase && after.history == before.history && decision.actions.create.empty())
        << "a finished job moved on";
  }
  for (const Deletion& deletion : decision.actions.remove) {
    EXPECT_FALSE(deletion.force && Answers(deletion.worker->node)) << "forced a pod off a Ready node";
  }
}

bool TinyCluster::Pass() {
  if (job_deleted_) return false;
  Decision decision = Decide();
  CheckRules(decision);
  if (decision.status.attempt != status().attempt || decision.status.internal.stage != status().internal.stage) {
    children_.absent.clear();
  }
  job_.status = std::move(decision.status);
  wake_at_ = decision.wake_at;
  stuck_workers_ = decision.stuck_workers;
  std::erase_if(children_.departed, [&](const WorkerPtr& pod) { return !StillMatters(*pod, job_); });
  CarryOut(decision.actions);
  return decision.change != StatusChange::kNone || HasActions(decision.actions);
}

void TinyCluster::CarryOut(const Actions& actions) {
  if (actions.store_runtime) children_.runtime_stored = true;
  if (actions.create_service) children_.service = ServiceState::kPresent;
  children_.supplied.insert(actions.supply.begin(), actions.supply.end());
  job_deleted_ = actions.delete_job;
  children_.absent.insert(actions.read.begin(), actions.read.end());
  const auto live = [&](const WorkerPtr& seen) -> api::Worker& {
    return *std::ranges::find(pods_, seen->uid, &api::Worker::uid);
  };
  for (const WorkerPtr& pod : actions.stop_sidecars) live(pod).deadline_expedited = true;
  for (const Deletion& deletion : actions.remove) BeginDeletion(live(deletion.worker), deletion.force);
  for (const render::Seat& seat : actions.create) Create(seat);
  Collect();
}

void TinyCluster::Create(const render::Seat& seat) {
  for (const api::Worker& other : pods_) {
    EXPECT_FALSE(other.rank == seat.rank && !other.terminal) << "two live pods share rank " << seat.rank;
    EXPECT_FALSE(other.node == seat.pinned_node && !other.terminal) << "two pods share the devices of " << other.node;
  }
  api::Worker pod{.ns = job_.meta.ns,
                  .name = fmt::format("train-{}-{}", seat.rank, seat.generation),
                  .uid = std::to_string(++serial_),
                  .job_name = job_.meta.name,
                  .job_uid = job_.meta.uid,
                  .rank = seat.rank,
                  .generation = seat.generation,
                  .created = WholeSeconds(now_),
                  .node = seat.pinned_node,
                  .bound = WholeSeconds(now_),
                  .requests = api::Resources(api::ResourceList{{kGpuName, api::Quantity(8)}})};
  const render::Workload& workload = (*resolution_.blueprint)->workload;
  const render::Role& role = render::Layout(workload, workers_).At(seat.rank).role;
  if (workload.roles.size() > 1) pod.role = role.name;
  if (role.part != render::Part::kSeated) {
    pod.node = "aside";
    pod.requests = {};
  }
  std::erase_if(children_.departed, [&](const WorkerPtr& old) { return old->name == pod.name; });
  pods_.push_back(std::move(pod));
}

void TinyCluster::BeginDeletion(api::Worker& pod, bool force) {
  pod.forced = force || pod.terminal;
  if (!pod.deletion_deadline) pod.deletion_deadline = WholeSeconds(now_) + kGracePeriod;
}

void TinyCluster::Collect() {
  for (const api::Worker& pod : pods_) {
    if (pod.forced && StillMatters(pod, job_)) children_.departed.push_back(std::make_shared<const api::Worker>(pod));
  }
  std::erase_if(pods_, [](const api::Worker& pod) { return pod.forced; });
}

void TinyCluster::End(api::Worker& pod, int code) {
  pod.terminal = true;
  pod.ready = false;
  if (pod.exit) return;
  pod.exit = {.code = code,
              .time = WholeSeconds(now_),
              .unprompted = !pod.deletion_deadline && !pod.disruption,
              .seen_at_version = std::to_string(++serial_),
              .container = "node"};
}

bool TinyCluster::RunKubelets() {
  bool changed = false;
  for (api::Worker& pod : pods_) {
    if (!Answers(pod.node)) continue;
    if (pod.deletion_deadline) {
      if (never_stops.contains(pod.node)) continue;
      End(pod, sigterm_exit_code);
      pod.forced = true;
    } else if (pod.started || pod.terminal) {
      continue;
    } else if (rejecting.contains(pod.node)) {
      pod.terminal = true;
      pod.pod_failure = {"UnexpectedAdmissionError", "no healthy devices"};
      pod.exit = {.reason = pod.pod_failure->reason};
    } else {
      pod.started = true;
      pod.ready = !never_ready.contains(pod.rank);
    }
    changed = true;
  }
  Collect();
  return changed;
}

void TinyCluster::Settle() {
  for (int passes = 0; Pass(); ++passes) {
    if (passes == kMaxPasses) throw std::runtime_error("the operator does not settle: " + status().message);
  }
}

void TinyCluster::Run() {
  Settle();
  for (int rounds = 0; RunKubelets(); ++rounds) {
    if (rounds == kMaxPasses) throw std::runtime_error("the job restarts without a pause: " + status().message);
    Settle();
  }
}

void TinyCluster::Advance(Duration duration) {
  const Time end = now_ + duration;
  Run();
  while (!job_deleted_ && wake_at_ > now_ && *wake_at_ <= end) {
    now_ = *wake_at_;
    Run();
  }
  now_ = end;
}

const api::Worker* TinyCluster::PodOf(int rank) const {
  const auto found = std::ranges::find(pods_.rbegin(), pods_.rend(), rank, &api::Worker::rank);
  return found == pods_.rend() ? nullptr : &*found;
}

void TinyCluster::Exit(int rank, int code) {
  if (api::Worker* pod = Find(rank); pod != nullptr && pod->started && Answers(pod->node)) End(*pod, code);
}

void TinyCluster::Evict(int rank) {
  if (api::Worker* pod = Find(rank); pod != nullptr && !pod->terminal) pod->disruption = {"EvictionByEvictionAPI"};
  Delete(rank);
}

void TinyCluster::Delete(int rank) {
  if (api::Worker* pod = Find(rank)) BeginDeletion(*pod, /*force=*/false);
  Collect();
}

void TinyCluster::Report(int rank, const std::string& status, const std::string& metadata) {
  api::Worker* pod = Find(rank);
  if (pod == nullptr) return;
  const std::string text =
      fmt::format(R"(
metadata: {{
  name: {}, namespace: lab, uid: "{}", resourceVersion: "{}", annotations: {{{}: "{}", {}: "{}"}},
  creationTimestamp: "{}",
  ownerReferences: [{{apiVersion: {}, kind: TrainJob, name: train, uid: job, controller: true}}], {} }}
spec: {{nodeName: {}, containers: [{{name: node, resources: {{requests: {{{}: "8"}}}}}}]}}
status: {{{}}}
)",
                  pod->name, pod->uid, ++serial_, api::kRankKey, rank, api::kGenerationKey, pod->generation,
                  FormatTime(pod->created), api::kTrainerApiVersion, metadata, pod->node, kGpuName, status);
  *pod = api::WithEarlierSight(*FromYaml(api::DecodePod, text)->worker, *pod);
}

}  // namespace shunter::lifecycle
