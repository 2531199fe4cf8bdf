#include "cli/cluster_view.h"

#include <fmt/core.h>

#include <algorithm>

#include "lifecycle/clock.h"
#include "manager/calls/requests.h"
#include "manager/kinds.h"

namespace shunter::cli {
namespace {

namespace resource = manager::resource;
using nlohmann::json;

template <typename Decode>
kube::Client::ObjectReader Into(engine::Engine& engine, Decode decode) {
  using T = manager::Decoded<Decode>;
  return [&engine, decode](const json& object) {
    if (std::optional<T> decoded = decode(object))
      engine.Apply(engine::Update<T>{.after = std::make_shared<const T>(std::move(*decoded))});
  };
}

}  // namespace

Result<std::unique_ptr<ClusterView>> ClusterView::Load(kube::Client& client, const std::string& ns,
                                                       const engine::Settings& config, Time now, const Focus& focus) {
  auto view = std::make_unique<ClusterView>(config);
  engine::Engine& engine = view->engine_;
  engine.SetTime({now});
  view->ReadJobSets(client, ns);
  if (auto read = view->Read(client, ns); !read) return Error(read.error());
  view->AdmitPods(client, api::KeyOf(ns, focus.job));
  // Few may read webhook configurations, but the operator tells of one on the jobs that it leaves alone for it.
  engine.cluster().ForEachJob("", [&](const std::string& /*key*/, const engine::JobInfo& other) {
    const bool left = other.job->status.reason == NameOf(api::Cause::kLeftToTrainer);
    if (left && engine.cluster().TrainerFor(*other.job) != lifecycle::Trainer::kHasJob)
      engine.cluster().SetTrainerRunning(true);
  });
  view->queue = engine.Preview([&](std::string_view key) {
    const bool asked = focus.all_namespaces || (focus.own_namespace && api::NamespaceOf(key) == ns) ||
                       key == api::KeyOf(ns, focus.job);
    return asked && view->SeesAllUse();
  });
  return view;
}

Result<void> ClusterView::Read(kube::Client& client, const std::string& ns) {
  std::vector<std::pair<manager::WatchedKind, kube::Client::ObjectReader>> lists;
  manager::ForEachKind([&](const manager::WatchedKind& kind, auto decode) {
    if (kind.scope != manager::Scope::kUnlisted) lists.emplace_back(kind, Into(engine_, decode));
  });
  for (const auto& [listed, read] : lists) {
    const kube::Resource& kind = listed.source.resource;
    kube::Response response = client.List(kind, "", listed.source.selector, read).response;
    if (listed.optional && response.IsNotFound()) continue;
    if (response.IsForbidden()) {
      hidden.push_back(kind.Name());
      if (listed.scope == manager::Scope::kNamespaces)
        response = client.List(kind, ns, listed.source.selector, read).response;
    }
    if (response.IsForbidden() && kind.Name() == resource::TrainJobs().Name()) sees_own_jobs = false;
    if (response.IsNotFound()) return Error(fmt::format("the cluster has no {}; install Shunter first", kind.Name()));
    if (!response.ok() && !response.IsForbidden())
      return Error(fmt::format("cannot list {}: {}", kind.Name(), response.message));
  }
  return {};
}

// Most clusters have no such kind, so a refusal is not worth reporting.
void ClusterView::ReadJobSets(kube::Client& client, const std::string& ns) {
  const auto read = Into(engine_, manager::DecodeOwningJob);
  if (client.List(resource::JobSets(), "", {}, read).response.IsForbidden())
    client.List(resource::JobSets(), ns, {}, read);
}

void ClusterView::AdmitPods(kube::Client& client, const std::string& key) {
  engine::ClusterState& state = engine_.cluster();
  if (state.FindJob(key) == nullptr) return;
  engine::JobInfo& job = *state.slots.at(key).info;
  state.Resolve(job);
  if (!job.resolution.blueprint) return;
  const render::Workload& workload = (*job.resolution.blueprint)->workload;
  lifecycle::DryRunResults results;
  for (const lifecycle::DryRunPod& pod : lifecycle::PodsOfChoices(workload, state.cache.catalogue())) {
    const engine::CheckPod check{job.job, *job.resolution.blueprint, {pod}};
    const engine::PodCheck answer = manager::ResultOf(check, client.Call(manager::RequestFor(check)));
    lifecycle::DryRunResult& result = results[{pod.choice, pod.role}];
    if (const auto* admitted = std::get_if<api::PodSpec>(&answer)) {
      result.needs = lifecycle::NeedsChangedBy(*admitted, workload, pod);
    } else if (job.job->status.reason == NameOf(api::Cause::kCreateRefused)) {
      // A refusal may be of this user, so it counts only if the operator has met one too.
      result.refusal = "the API server refuses its pods, as the job's message says";
    }
  }
  job.resolution.Admit(results);
}

std::optional<manager::PublicTurn> ClusterView::PublishedTurnOf(const api::TrainJob& job) const {
  return published && job.status.phase == api::Phase::kQueued ? published->TurnOf(job.meta) : std::nullopt;
}

std::pair<std::optional<Time>, bool> ClusterView::EstimateOf(const api::TrainJob& job) const {
  if (const auto told = PublishedTurnOf(job); told && told->start) return {told->start->time, told->start->planned};
  const engine::Turn* turn = placement::FindIn(queue, job.meta.Key());
  if (turn == nullptr || !SeesAllUse()) return {job.status.estimated_start, false};
  if (turn->verdict.plan) return {WholeSeconds(snapshot().world.now), false};
  if (!turn->verdict.estimated_start) return {};
  return {std::chrono::ceil<Seconds>(*turn->verdict.estimated_start), turn->verdict.start_is_planned};
}

bool ClusterView::Sees(const kube::Resource& resource) const {
  return std::ranges::find(hidden, resource.Name()) == hidden.end();
}

bool ClusterView::SeesAllUse() const {
  return Sees(resource::Nodes()) && Sees(resource::Pods()) && Sees(resource::TrainJobs()) && Sees(resource::Pools()) &&
         Sees(resource::Reservations()) && Sees(resource::Teams()) && Sees(resource::Slices()) &&
         Sees(resource::ResourceClaims());
}

size_t ClusterView::LikelyChoiceOf(const engine::JobInfo& job) const {
  const placement::Hold* hold = placement::FindHold(snapshot().queue.holds(), job.Key());
  return hold != nullptr ? static_cast<size_t>(hold->choice) : 0;
}

std::optional<Seconds> ClusterView::TimeLimitOf(const engine::JobInfo& job) const {
  const api::TrainJobStatus& status = job.job->status;
  if (status.placement) return status.internal.admission.time_limit;
  if (!job.resolution.blueprint) return std::nullopt;
  const auto limit = lifecycle::LimitOf((*job.resolution.blueprint)->workload, LikelyChoiceOf(job),
                                        status.internal.clock, TeamOf(job));
  return limit ? std::optional(limit->length) : std::nullopt;
}

}  // namespace shunter::cli
