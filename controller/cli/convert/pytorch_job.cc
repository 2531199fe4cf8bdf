// A PyTorchJob's master becomes rank 0, and its workers follow.
#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "cli/convert/master.h"
#include "render/frameworks/framework.h"

namespace shunter::cli {
namespace {

constexpr int kDefaultMasterPort = 23456;
constexpr const char* kLeader = "$(PET_MASTER_ADDR)";

struct ReplicaSpec {
  int replicas = 1;
  std::string restart_policy = "OnFailure";
  api::Pod pod;
};

void Map(api::Fields& field, ReplicaSpec& spec) {
  field.InRange("replicas", spec.replicas, 0, api::kMaxWorkers);
  field("restartPolicy", spec.restart_policy);
  field.Required("template", spec.pod);
  field.Require(!spec.pod.spec.containers.empty(), "needs a container in template.spec.containers");
}

struct ReplicaSpecs {
  std::optional<ReplicaSpec> master;
  std::optional<ReplicaSpec> worker;
};

void Map(api::Fields& field, ReplicaSpecs& specs) {
  // The Training Operator takes either spelling.
  for (const char* key : {"Master", "master"}) field(key, specs.master);
  for (const char* key : {"Worker", "worker"}) field(key, specs.worker);
  for (auto* spec : {&specs.master, &specs.worker}) {
    if (*spec && (*spec)->replicas == 0) spec->reset();
  }
  field.Require(specs.master || specs.worker, "needs a Master or a Worker");
  field.Require(!specs.master || specs.master->replicas == 1, "may have only one Master");
}

struct SchedulingPolicy {
  std::string priority_class;
  std::optional<int> schedule_timeout_seconds;
};

void Map(api::Fields& field, SchedulingPolicy& policy) {
  field("priorityClass", policy.priority_class);
  field("scheduleTimeoutSeconds", policy.schedule_timeout_seconds);
}

struct RunPolicy {
  std::string clean_pod_policy;
  std::optional<int> ttl_seconds_after_finished;
  std::optional<int64_t> active_deadline_seconds;
  std::optional<int> backoff_limit;
  bool suspend = false;
  SchedulingPolicy scheduling;
};

void Map(api::Fields& field, RunPolicy& policy) {
  field("cleanPodPolicy", policy.clean_pod_policy);
  field("ttlSecondsAfterFinished", policy.ttl_seconds_after_finished);
  field("activeDeadlineSeconds", policy.active_deadline_seconds);
  field("backoffLimit", policy.backoff_limit);
  field("suspend", policy.suspend);
  field("schedulingPolicy", policy.scheduling);
}

struct RendezvousSetting {
  std::string key;
  std::string value;
};

void Map(api::Fields& field, RendezvousSetting& setting) {
  field("key", setting.key);
  field("value", setting.value);
}

struct TorchElasticPolicy {
  std::optional<int> min_replicas;
  std::optional<int> max_replicas;
  std::string backend = "c10d";
  std::string host = kLeader;
  std::optional<int> port;
  std::string id;
  std::vector<RendezvousSetting> settings;
  bool standalone = false;
  std::optional<int> processes;
  std::optional<int> max_restarts;
};

void Map(api::Fields& field, TorchElasticPolicy& policy) {
  field("minReplicas", policy.min_replicas);
  field("maxReplicas", policy.max_replicas);
  field("rdzvBackend", policy.backend);
  field("rdzvHost", policy.host);
  field("rdzvPort", policy.port);
  field("rdzvId", policy.id);
  field("rdzvConf", policy.settings);
  field("standalone", policy.standalone);
  field("nProcPerNode", policy.processes);
  field("maxRestarts", policy.max_restarts);
}

struct PyTorchJobSpec {
  ReplicaSpecs specs;
  RunPolicy run;
  std::optional<TorchElasticPolicy> elastic;
  std::optional<api::ProcessCount> processes;
};

void Map(api::Fields& field, PyTorchJobSpec& spec) {
  field.Required("pytorchReplicaSpecs", spec.specs);
  // Early releases had these in the spec itself.
  Map(field, spec.run);
  field("runPolicy", spec.run);
  field("elasticPolicy", spec.elastic);
  field("nprocPerNode", spec.processes);
}

void ConvertRunPolicy(const RunPolicy& run, const ReplicaSpecs& specs, Conversion& conversion) {
  api::JobManifest& job = conversion.job;
  job.suspend = run.suspend;
  job.active_deadline_seconds = run.active_deadline_seconds;
  job.ttl_seconds_after_finished = run.ttl_seconds_after_finished;
  job.placement.priority_class_name = run.scheduling.priority_class;
  job.placement.schedule_timeout_seconds = run.scheduling.schedule_timeout_seconds;
  if (run.clean_pod_policy == "All")
    conversion.notes.push_back({"spec.runPolicy.cleanPodPolicy",
                                "is not carried over: ended pods stay for their logs, until the job is deleted"});

  const std::string& policy = (specs.worker ? specs.worker : specs.master)->restart_policy;
  const std::string path = fmt::format("spec.pytorchReplicaSpecs.{}.restartPolicy", specs.worker ? "Worker" : "Master");
  if (specs.master && specs.master->restart_policy != policy)
    conversion.notes.push_back({"spec.pytorchReplicaSpecs.Master.restartPolicy",
                                "is not carried over: the gang restarts as one, by the Worker's"});
  job.recovery.max_restarts = policy == "Never" ? 0 : run.backoff_limit;
  if (!job.recovery.max_restarts)
    conversion.notes.push_back(
        {path, "restarts without end, but a TrainJob does so 3 times; set its spec.recovery.maxRestarts for more"});
  if (policy == "Always") conversion.notes.push_back({path, "a worker that succeeds is not started again"});
  if (policy != "ExitCode") return;
  // Only a signal is worth another try.
  const auto permanent = std::views::iota(1, 128);
  job.recovery.fail_on_exit_codes.emplace(permanent.begin(), permanent.end());
}

int MasterPortOf(api::Pod& pod) {
  for (const api::ContainerPort& port : PyTorchContainerOf(pod).ports) {
    if (port.rest.json.contains(R"("pytorchjob-port")")) return port.port;
  }
  return kDefaultMasterPort;
}

// What the Training Operator gives each container, beside what Shunter gives torchrun.
std::vector<api::EnvVar> RendezvousOf(const PyTorchJobSpec& spec, int port, int nodes) {
  // Shunter fills these in where they stand, and a variable can refer only to earlier ones.
  std::vector<api::EnvVar> env = {{"PET_MASTER_ADDR"}, {"PET_NNODES"}, {"PET_NODE_RANK"}, {"PYTHONUNBUFFERED", "1"}};
  const int processes = spec.processes ? spec.processes->number.value_or(1) : 1;
  if (spec.specs.master) {
    env.insert(env.end(),
               {{"MASTER_ADDR", kLeader},
                {"MASTER_PORT", std::to_string(port)},
                {"RANK", "$(PET_NODE_RANK)"},
                {"WORLD_SIZE", processes == 1 ? "$(PET_NNODES)" : std::to_string(int64_t{nodes} * processes)}});
  }
  const auto& elastic = spec.elastic;
  if (!elastic) return env;
  env.insert(env.end(), {{"PET_RDZV_BACKEND", elastic->backend},
                         {"PET_RDZV_ENDPOINT", fmt::format("{}:{}", elastic->host, elastic->port.value_or(port))}});
  std::vector<std::string> settings;
  std::ranges::transform(elastic->settings, std::back_inserter(settings),
                         [](const RendezvousSetting& setting) { return setting.key + "=" + setting.value; });
  if (!settings.empty()) env.push_back({"PET_RDZV_CONF", Join(settings, ",")});
  if (!elastic->id.empty()) env.push_back({"PET_RDZV_ID", elastic->id});
  if (elastic->standalone) env.push_back({"PET_STANDALONE", "1"});
  if (elastic->max_restarts) env.push_back({"PET_MAX_RESTARTS", std::to_string(*elastic->max_restarts)});
  return env;
}

void GiveRendezvous(std::vector<api::EnvVar> env, bool has_master, api::Container& container, Conversion& conversion) {
  const std::string& job = conversion.job.meta.name;
  const auto note = [&](std::string_view text) {
    conversion.notes.push_back({"spec.pytorchReplicaSpecs", fmt::format("the container {} {}", container.name, text)});
  };
  ReplaceText(container, job + (has_master ? "-master-0" : "-worker-0"), kLeader);
  if (ReplaceText(container, job + "-worker-", job + "-worker-"))
    note(fmt::format("names a worker's host; rank N is now {0}-node-0-N.{0}", job));
  for (api::EnvVar& own : container.env) {
    const bool taken = std::ranges::count(env, own.name, &api::EnvVar::name) > 0 ||
                       render::IsReserved(render::Framework::kTorch, own.name);
    if (taken && own.name != "PYTHONUNBUFFERED")
      note(fmt::format("sets {}, which is not carried over: the operator sets it, as before", own.name));
    if (!taken) api::SetEnv(env, std::move(own));
  }
  container.env = std::move(env);
}

}  // namespace

std::expected<Conversion, api::FieldError> ConvertPyTorchJob(const nlohmann::json& object) {
  Conversion conversion;
  auto spec = conversion.Read<PyTorchJobSpec>(object);
  if (!spec) return std::unexpected(spec.error());
  auto& [master, worker] = spec->specs;
  ConvertRunPolicy(spec->run, spec->specs, conversion);
  const int nodes = (master ? 1 : 0) + (worker ? worker->replicas : 0);
  conversion.job.trainer.num_nodes = nodes;
  conversion.job.trainer.num_proc_per_node = spec->processes;
  if (const auto& elastic = spec->elastic) {
    if (elastic->processes) conversion.job.trainer.num_proc_per_node = {elastic->processes};
    const api::ElasticPolicy sizes{elastic->min_replicas.value_or(nodes), elastic->max_replicas.value_or(nodes)};
    const bool varies = sizes.min_nodes != nodes || sizes.max_nodes != nodes;
    // With a master, WORLD_SIZE may be a fixed number.
    if (varies && !master && sizes.min_nodes > 0 && sizes.max_nodes >= sizes.min_nodes &&
        sizes.max_nodes - sizes.min_nodes < api::kMaxElasticSizes) {
      conversion.job.trainer.elastic = sizes;
      conversion.job.trainer.num_nodes.reset();
    } else if (varies) {
      conversion.notes.push_back({"spec.elasticPolicy", fmt::format("its sizes are not carried over: the job has {}",
                                                                    Plural(nodes, "worker"))});
    }
  }

  ReplicatedJobManifest& role = conversion.job_set.jobs.emplace_back("node");
  api::Pod& pod = role.job.spec.pod = (worker ? worker : master)->pod;

  pod.spec.restart_policy.clear();
  const std::vector<api::EnvVar> env = RendezvousOf(*spec, MasterPortOf((master ? master : worker)->pod), nodes);
  if (master && worker) {
    // The operator sets these, so they are no difference between the two.
    auto& of_master = PyTorchContainerOf(master->pod).env;
    for (const api::EnvVar& given : env) {
      if (given.name == "PYTHONUNBUFFERED") continue;
      const auto own = std::ranges::find(of_master, given.name, &api::EnvVar::name);
      if (own != of_master.end()) api::SetEnvDefault(PyTorchContainerOf(pod).env, *own);
      for (const api::EnvVar& variable : PyTorchContainerOf(pod).env) {
        if (variable.name == given.name) api::SetEnv(of_master, variable);
      }
    }
    master->pod.spec.restart_policy.clear();
    AbsorbMaster(master->pod, pod, conversion.notes);
  }
  api::Container& trainer = PyTorchContainerOf(pod);
  std::vector<std::string> sidecars;
  for (api::Container& container : pod.spec.containers) {
    GiveRendezvous(env, master.has_value(), container, conversion);
    if (&container != &trainer) sidecars.push_back(container.name);
  }
  for (api::Container& container : pod.spec.init_containers) {
    const std::string old = conversion.job.meta.name + (master ? "-master-0" : "-worker-0");
    if (!ReplaceText(container, old, kLeader)) continue;
    container.env.insert(container.env.begin(), {"PET_MASTER_ADDR"});
    sidecars.push_back(container.name);
  }
  trainer.name = api::kTrainerContainer;
  conversion.torch.emplace();
  if (!sidecars.empty()) conversion.torch->env_injection = {{role.name, sidecars}};
  conversion.TakeTrainer(role, trainer);
  return conversion;
}

}  // namespace shunter::cli
