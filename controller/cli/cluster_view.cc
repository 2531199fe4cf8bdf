#include "cli/cluster_view.h"

#include <fmt/core.h>

#include <algorithm>

#include "api/codec/codec.h"
#include "api/codec/pool_codec.h"
#include "manager/api_resources.h"
#include "manager/calls/requests.h"
#include "manager/job_set_watch.h"
#include "render/snapshot.h"

namespace shunter::cli {
namespace {

namespace resource = manager::resource;
using nlohmann::json;

struct Collection {
  kube::Resource resource;
  bool namespaced = false;
  kube::Client::ObjectReader read;
  std::string labels;
};

template <typename T>
kube::Client::ObjectReader Into(lifecycle::Surroundings::ByKey<T>& objects, T (*decode)(const json&),
                                std::string T::* key) {
  return [&objects, decode, key](const json& object) {
    const T decoded = decode(object);
    objects[decoded.*key] = decoded;
  };
}

std::vector<Collection> Collections(manager::ClusterState& state, manager::Custody& custody, Time now) {
  const auto read_runtime = [&state](const json& object) {
    const auto runtime = std::make_shared<const api::Runtime>(api::DecodeRuntime(object));
    state.SetRuntime(runtime->meta.Key(), runtime);
  };
  const auto read_snapshot = [&state](const json& object) {
    if (const auto runtime = render::ReadSnapshot(api::DecodeConfigMap(object))) {
      state.SetSnapshot(runtime->meta.Key(), std::make_shared<const api::Runtime>(*runtime));
    }
  };
  const auto read_pod = [&custody](const json& object) {
    if (const auto pod = api::DecodePod(object)) custody.ChangePod(nullptr, &*pod, nullptr);
  };
  lifecycle::Surroundings& around = state.surroundings;
  return {
      {resource::TrainJobs(), true,
       [&custody](const json& object) {
         custody.SetJob(std::make_shared<const api::TrainJob>(api::DecodeTrainJob(object)));
       }},
      {resource::Runtimes(), true, read_runtime},
      {resource::ClusterRuntimes(), false, read_runtime},
      {resource::ConfigMaps(), true, read_snapshot, std::string(render::kSnapshotLabel)},
      {resource::Pools(), false, [&state](const json& object) { state.SetPool(api::DecodePool(object)); }},
      {resource::Reservations(), false,
       [&state](const json& object) { state.SetReservation(api::DecodeReservation(object)); }},
      {resource::Nodes(), false,
       [&state, now](const json& object) {
         state.SetNode(std::make_shared<const api::Node>(api::DecodeNode(object)), now);
       }},
      {resource::Pods(), true, read_pod},
      {resource::PriorityClasses(), false,
       Into(around.priority_classes, api::DecodePriorityClass, &api::PriorityClass::name)},
      {resource::Claims(), true, Into(around.claims, api::DecodeVolumeClaim, &api::VolumeClaim::key)},
      {resource::Volumes(), false, Into(around.volumes, api::DecodePersistentVolume, &api::PersistentVolume::name)},
      {resource::Quotas(), true, Into(around.quotas, api::DecodeResourceQuota, &api::ResourceQuota::key)},
  };
}

}  // namespace

ClusterView::ClusterView(const manager::Config& config, Time now)
    : state(
          config.catalogue, [](const std::string& /*key*/) {}, config.scaling),
      custody(state, config.manage_all_jobs),
      config_(config),
      now_(now) {
  state.agent_image = config.agent_image;
}

Result<std::unique_ptr<ClusterView>> ClusterView::Load(kube::Client& client, const std::string& ns,
                                                       const manager::Config& config, Time now,
                                                       const std::string& job) {
  auto view = std::make_unique<ClusterView>(config, now);
  view->ReadJobSets(client, ns);
  if (auto read = view->Read(client, ns); !read) return Error(read.error());
  view->AdmitPods(client, api::KeyOf(ns, job));
  view->WalkQueue();
  return view;
}

Result<void> ClusterView::Read(kube::Client& client, const std::string& ns) {
  for (const auto& [kind, namespaced, read, labels] : Collections(state, custody, now_)) {
    kube::Response response = client.List(kind, "", {.labels = labels}, read).response;
    if (response.IsForbidden()) {
      hidden.push_back(kind.Name());
      if (namespaced) response = client.List(kind, ns, {.labels = labels}, read).response;
    }
    if (response.IsNotFound()) return Error(fmt::format("the cluster has no {}; install Shunter first", kind.Name()));
    if (!response.ok() && !response.IsForbidden())
      return Error(fmt::format("cannot list {}: {}", kind.Name(), response.message));
  }
  return {};
}

// Most clusters have no such kind, so a refusal is not worth reporting.
void ClusterView::ReadJobSets(kube::Client& client, const std::string& ns) {
  const auto read = [this](const json& object) {
    if (const auto job_set = manager::DecodeOwningJob(object)) state.ChangeJobSet(nullptr, &*job_set);
  };
  if (client.List(resource::JobSets(), "", {}, read).response.IsForbidden())
    client.List(resource::JobSets(), ns, {}, read);
}

void ClusterView::AdmitPods(kube::Client& client, const std::string& key) {
  if (state.FindJob(key) == nullptr) return;
  manager::JobState& job = *state.slots.at(key).state;
  state.Resolve(job);
  if (!job.resolution.blueprint) return;
  const render::Workload& workload = (*job.resolution.blueprint)->workload;
  lifecycle::DryRunResults results;
  for (const lifecycle::DryRunPod& pod : lifecycle::PodsOfChoices(workload, config_.catalogue)) {
    const kube::Response response = client.Call(manager::DryRunRequest(lifecycle::RenderDryRun(workload, pod)));
    lifecycle::DryRunResult& result = results[{pod.choice, pod.role}];
    if (const auto admitted = manager::AdmittedIn(response))
      result.needs = lifecycle::NeedsChangedBy(*admitted, workload, pod);
    // A refusal may be of this user, so it counts only if the operator has met one too.
    if (!response.ok() && job.job->status.reason == NameOf(api::Cause::kCreateRefused))
      result.refusal = "the API server refuses its pods, as the job's message says";
  }
  job.resolution.Admit(results);
}

void ClusterView::WalkQueue() {
  // Few may read webhook configurations, but the operator tells of one on the jobs that it leaves alone for it.
  state.ForEachJob("", [&](const std::string& /*key*/, const manager::JobState& job) {
    const bool left = job.job->status.reason == NameOf(api::Cause::kLeftToTrainer);
    if (left && state.TrainerFor(*job.job) != lifecycle::Trainer::kHasJob) state.SetTrainerRunning(true);
  });
  for (const auto& [key, slot] : state.slots) {
    if (slot.state) state.Resolve(*slot.state);
    state.UpdateHolding(key, slot, state.ChildrenOf(slot));
  }
  state.books.Settle(now_);
  placement::Queue waiting(state.books, config_.hold_after);
  for (const auto& [key, slot] : state.slots) {
    if (!slot.state || slot.state->job->unreadable_status) continue;
    auto decision = lifecycle::Step(*slot.state->job, slot.state->resolution, state.ChildrenOf(slot), World(), nullptr);
    if (decision.applicant) waiting.Set(std::move(*decision.applicant));
  }
  for (int position = 0; const placement::Applicant& applicant : waiting.InOrder())
    queue[applicant.job] = {applicant, {}, ++position};
  placement::Round round = waiting.Serve(now_);
  for (const std::string& job : round.answered) queue[job].verdict = *waiting.VerdictOf(job);
  // The view shows what is, so the books forget what the operator is about to do.
  for (placement::Grant& grant : round.grants) {
    const std::string& job = grant.applicant.job;
    queue[job].verdict = std::move(grant.verdict);
    state.UpdateHolding(job, state.slots.at(job), state.ChildrenOf(state.slots.at(job)));
  }
  holds_.assign(waiting.holds().begin(), waiting.holds().end());
}

bool ClusterView::Sees(const kube::Resource& resource) const {
  return std::ranges::find(hidden, resource.Name()) == hidden.end();
}

bool ClusterView::SeesAllUse() const {
  return Sees(resource::Nodes()) && Sees(resource::Pods()) && Sees(resource::TrainJobs()) && Sees(resource::Pools()) &&
         Sees(resource::Reservations());
}

}  // namespace shunter::cli
