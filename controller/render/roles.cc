#include "render/roles.h"

#include <fmt/core.h>

#include <algorithm>

#include "api/worker.h"

namespace shunter::render {
namespace {

constexpr std::string_view kNodeJob = "node";
constexpr std::string_view kLauncherJob = "launcher";
constexpr std::string_view kTrainer = "trainer";

std::string_view AncestorOf(const api::ReplicatedJob& job) { return api::ValueOf(job.job.meta.labels, kAncestorLabel); }

template <typename List, typename Projection>
std::optional<size_t> IndexOf(const List& list, std::string_view value, Projection projection) {
  const auto found = std::ranges::find(list, value, projection);
  return found == list.end() ? std::nullopt : std::optional(static_cast<size_t>(found - list.begin()));
}

Role RoleOf(const api::JobSetSpec& job_set, size_t index) {
  const api::ReplicatedJob& job = job_set.replicated_jobs[index];
  const api::JobSpec& spec = job.job.spec;
  const auto& targets = job_set.success_policy.jobs;
  Role role{.name = job.name,
            .group = job.group,
            .replicas = job.replicas,
            .pods = spec.parallelism.value_or(1),
            .pod = spec.pod,
            .main = FindMainContainer(job_set, index),
            .decides_success = targets.empty() || std::ranges::find(targets, job.name) != targets.end()};
  for (const auto& [name, status] : job.depends_on) {
    role.depends_on.push_back({*FindJob(job_set, name), status == api::JobDependency::Status::kComplete});
  }
  if (index > 0 && job_set.startup_policy.order == api::StartupPolicy::Order::kInOrder) {
    role.depends_on.push_back({index - 1});
  }
  // There is no Job to keep the time, so each pod does.
  if (auto& own = role.pod.spec.active_deadline_seconds; spec.active_deadline_seconds) {
    own = std::min(own.value_or(INT64_MAX), *spec.active_deadline_seconds);
  }
  return role;
}

// A step is an initializer, or a job whose completion another waits for, that itself waits only for steps.
void FindSteps(const api::JobSetSpec& job_set, Workload& workload) {
  std::vector<bool> awaited(workload.roles.size());
  for (const std::string_view ancestor : {kDatasetInitializer, kModelInitializer}) {
    if (const auto index = FindAncestor(job_set, ancestor)) awaited[*index] = true;
  }
  // An initializer that only has to be ready is a server, and never completes.
  for (const api::ReplicatedJob& job : job_set.replicated_jobs) {
    for (const auto& [name, status] : job.depends_on) awaited[*FindJob(job_set, name)] = false;
  }
  for (const Role& role : workload.roles) {
    for (const auto [index, complete] : role.depends_on) awaited[index] = awaited[index] || complete;
  }
  const auto is_step = [&](Role::Dependency dependency) { return workload.roles[dependency.role].part == Part::kStep; };
  for (size_t i = 0; i < workload.roles.size(); ++i) {
    Role& role = workload.roles[i];
    const bool trains = role.part == Part::kSeated || i == workload.trainer || i == workload.launcher;
    if (awaited[i] && !trains && std::ranges::all_of(role.depends_on, is_step)) role.part = Part::kStep;
  }
}

bool DependsOn(const Workload& workload, size_t role, size_t other) {
  std::vector<bool> reached(workload.roles.size());
  reached[role] = true;
  for (size_t index = role + 1; index-- > 0;) {
    if (!reached[index]) continue;
    for (const Role::Dependency& dependency : workload.roles[index].depends_on) reached[dependency.role] = true;
  }
  return reached[other];
}

// mpirun fails at once for a node that does not answer. An order that the runtime gives stands.
void StartLauncherLast(Workload& workload) {
  const size_t launcher = *workload.launcher;
  if (DependsOn(workload, launcher, workload.nodes) || DependsOn(workload, workload.nodes, launcher)) return;
  workload.roles[launcher].depends_on.push_back({workload.nodes});
}

}  // namespace

std::optional<size_t> FindJob(const api::JobSetSpec& job_set, std::string_view name) {
  return IndexOf(job_set.replicated_jobs, name, &api::ReplicatedJob::name);
}

std::optional<size_t> FindAncestor(const api::JobSetSpec& job_set, std::string_view ancestor) {
  const auto labelled = IndexOf(job_set.replicated_jobs, ancestor, AncestorOf);
  return labelled ? labelled : FindJob(job_set, ancestor);
}

std::optional<size_t> FindTrainer(const api::RuntimeSpec& runtime) {
  const api::JobSetSpec& job_set = runtime.job_set.spec;
  for (const auto index :
       {IndexOf(job_set.replicated_jobs, kTrainer, AncestorOf), FindLauncher(runtime), FindJob(job_set, kNodeJob)}) {
    if (index) return index;
  }
  return job_set.replicated_jobs.size() == 1 ? std::optional<size_t>(0) : std::nullopt;
}

size_t FindNodes(const api::RuntimeSpec& runtime) {
  const auto nodes = runtime.ml_policy.mpi ? FindJob(runtime.job_set.spec, kNodeJob) : std::nullopt;
  return nodes ? *nodes : *FindTrainer(runtime);
}

std::optional<size_t> FindLauncher(const api::RuntimeSpec& runtime) {
  return runtime.ml_policy.mpi ? FindJob(runtime.job_set.spec, kLauncherJob) : std::nullopt;
}

std::optional<size_t> FindMainContainer(const api::JobSetSpec& job_set, size_t job) {
  const api::ReplicatedJob& replicated = job_set.replicated_jobs[job];
  const std::string_view own = replicated.name;
  const auto& containers = replicated.job.spec.pod.spec.containers;
  // These jobs train without the label that says so.
  const bool trains = own == kNodeJob || own == kLauncherJob || job_set.replicated_jobs.size() == 1;
  for (const std::string_view name : {api::kTrainerContainer, AncestorOf(replicated), trains ? kTrainer : own, own}) {
    if (const auto index = IndexOf(containers, name, &api::Container::name)) return index;
  }
  return containers.size() == 1 ? std::optional<size_t>(0) : std::nullopt;
}

const api::Container* FindContainer(const api::PodSpec& spec, std::string_view name) {
  for (const auto* containers : {&spec.containers, &spec.init_containers}) {
    if (const auto index = IndexOf(*containers, name, &api::Container::name)) return &(*containers)[*index];
  }
  return nullptr;
}

void CastRoles(const api::RuntimeSpec& runtime, Workload& workload) {
  const api::JobSetSpec& job_set = runtime.job_set.spec;
  workload.roles.reserve(job_set.replicated_jobs.size());
  for (size_t i = 0; i < job_set.replicated_jobs.size(); ++i) workload.roles.push_back(RoleOf(job_set, i));
  workload.trainer = *FindTrainer(runtime);
  workload.nodes = FindNodes(runtime);
  workload.launcher = FindLauncher(runtime);
  workload.roles[workload.nodes].part = Part::kSeated;
  if (workload.launcher && runtime.ml_policy.mpi->launcher_is_node) {
    workload.roles[*workload.launcher].part = Part::kSeated;
  }
  FindSteps(job_set, workload);
  if (workload.launcher) StartLauncherLast(workload);
  workload.any_succeeds = job_set.success_policy.op == api::SuccessPolicy::Operator::kAny;
  if (const auto& torch = runtime.ml_policy.torch) {
    for (const auto& [job, containers] : torch->env_injection) {
      auto& names = workload.roles[*FindJob(job_set, job)].torch_containers;
      names.insert(names.end(), containers.begin(), containers.end());
    }
  }
}

std::string JobPath(size_t index) { return fmt::format("spec.template.spec.replicatedJobs[{}]", index); }

std::string PodPath(size_t index) { return JobPath(index) + ".template.spec.template.spec"; }

}  // namespace shunter::render
