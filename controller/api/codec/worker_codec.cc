// Pods from the cluster. This runs for every pod event, so it reads as little as it can.
#include <algorithm>

#include "api/codec/codec.h"
#include "api/codec/mappings.h"
#include "api/tier.h"
#include "base/text.h"

namespace shunter::api {
namespace {

// The kubelet's own limit for a message taken from the log.
constexpr size_t kMaxExitMessage = 2048;
constexpr size_t kMaxNoticeMessage = 1024;

struct Identity {
  std::string name;
  std::string ns;
  std::string uid;
  std::string resource_version;
  Time created;
  std::optional<Time> deletion_deadline;
  std::optional<int64_t> deletion_grace;
  std::optional<int> rank;
  std::optional<int> generation;
  std::optional<OwnerReference> job;
  std::string role;
  std::string main_container;
  bool spot = false;
  std::string agent;
  bool avoids_nodes = false;
};

struct WorkerAnnotations {
  std::string rank;
  std::string generation;
  std::string job_rank;
  std::string role;
  std::string main_container{kTrainerContainer};
  Tier tier = Tier::kGuaranteed;
  std::string agent;
  std::string avoids_nodes;
};

void Map(Fields& field, WorkerAnnotations& annotations) {
  field(kRankKey, annotations.rank);
  field(kGenerationKey, annotations.generation);
  field(kJobRankKey, annotations.job_rank);
  field(kRoleKey, annotations.role);
  field(kMainContainerKey, annotations.main_container);
  field(kTierAnnotation, annotations.tier);
  field(kAgentKey, annotations.agent);
  field(kAvoidsNodesKey, annotations.avoids_nodes);
}

std::optional<int> ParseIndex(std::string_view text, int least = 0) {
  const auto number = ParseInteger(text);
  if (!number || *number < least || *number > INT32_MAX) return std::nullopt;
  return static_cast<int>(*number);
}

void Map(Fields& field, Identity& identity) {
  std::vector<OwnerReference> owners;
  field("ownerReferences", owners);
  const OwnerReference* job = ControllingJob(owners);
  // The garbage collector never removes a pod whose owner is of a version that is not served. Taken for a deleted
  // job's, such a pod would be waited for without end.
  if (job == nullptr || job->api_version != kTrainerApiVersion) return;
  identity.job = *job;
  field("name", identity.name);
  field("namespace", identity.ns);
  field("uid", identity.uid);
  field("resourceVersion", identity.resource_version);
  field("creationTimestamp", identity.created);
  field("deletionTimestamp", identity.deletion_deadline);
  field("deletionGracePeriodSeconds", identity.deletion_grace);
  WorkerAnnotations annotations;
  field("annotations", annotations);
  const bool several_jobs = !annotations.job_rank.empty();
  identity.rank = several_jobs ? ParseIndex(annotations.job_rank, -INT32_MAX) : ParseIndex(annotations.rank);
  if (several_jobs) identity.role = std::move(annotations.role);
  identity.main_container = std::move(annotations.main_container);
  identity.generation = ParseIndex(annotations.generation);
  identity.spot = annotations.tier == Tier::kSpot;
  identity.agent = std::move(annotations.agent);
  identity.avoids_nodes = !annotations.avoids_nodes.empty();
}

struct SizedContainer : Container {};

void Map(Fields& field, SizedContainer& container) {
  field("name", container.name);
  field("resources", container.resources);
  field("restartPolicy", container.restart_policy);
}

void MapContainers(Fields& field, std::string_view key, std::vector<Container>& containers) {
  std::vector<SizedContainer> sized;
  field(key, sized);
  containers.assign(std::make_move_iterator(sized.begin()), std::make_move_iterator(sized.end()));
}

struct SizedVolume {
  EmptyDirSource empty_dir;
};

void Map(Fields& field, SizedVolume& volume) { field("emptyDir", volume.empty_dir); }

struct SizedSpec : PodSpec {
  std::vector<SizedVolume> sized_volumes;
  std::vector<Skipped> scheduling_gates;

  bool LimitsStorage() const {
    const auto limits = [](const Container& each) { return each.resources.limits.contains("ephemeral-storage"); };
    // A volume in memory cannot grow past its limit.
    const auto on_disk = [](const SizedVolume& each) {
      return each.empty_dir.size_limit && each.empty_dir.medium.empty();
    };
    return std::ranges::any_of(containers, limits) || std::ranges::any_of(init_containers, limits) ||
           std::ranges::any_of(sized_volumes, on_disk);
  }
};

void Map(Fields& field, SizedSpec& spec) {
  field("nodeName", spec.node_name);
  MapContainers(field, "initContainers", spec.init_containers);
  MapContainers(field, "containers", spec.containers);
  field("volumes", spec.sized_volumes);
  field("resources", spec.resources);
  field("overhead", spec.overhead);
  field("activeDeadlineSeconds", spec.active_deadline_seconds);
  field("terminationGracePeriodSeconds", spec.grace_period_seconds);
  field("priority", spec.priority);
  field("schedulingGates", spec.scheduling_gates);
}

struct Detail {
  std::string type;
  std::string status;
  std::string reason;
  std::string message;
  std::optional<int> exit_code;
  std::optional<Time> started;
  std::optional<Time> finished;
  std::optional<Time> since;

  Notice ToNotice() const { return {std::string(Head(reason, 128)), std::string(Head(message, kMaxNoticeMessage))}; }
};

// A pod condition or a container state.
void Map(Fields& field, Detail& detail) {
  field("type", detail.type);
  field("status", detail.status);
  field("reason", detail.reason);
  field("message", detail.message);
  field("exitCode", detail.exit_code);
  field("startedAt", detail.started);
  field("finishedAt", detail.finished);
  field("lastTransitionTime", detail.since);
}

struct ContainerState {
  std::optional<Detail> waiting;
  std::optional<Detail> running;
  std::optional<Detail> terminated;
};

void Map(Fields& field, ContainerState& state) {
  field("waiting", state.waiting);
  field("running", state.running);
  field("terminated", state.terminated);
}

struct ContainerStatus {
  std::string name;
  ContainerState state;
  // What the kubelet has set aside, and what is in force. They differ from the spec during a resize.
  ResourceList allocated;
  ResourceRequirements actual;
};

void Map(Fields& field, ContainerStatus& status) {
  field("name", status.name);
  field("state", status.state);
  field("allocatedResources", status.allocated);
  field("resources", status.actual);
}

struct PodStatus {
  std::string phase;
  std::string address;
  Detail detail;
  std::vector<Detail> conditions;
  std::vector<ContainerStatus> init_containers;
  std::vector<ContainerStatus> containers;

  bool IsTerminal() const { return phase == "Succeeded" || phase == "Failed"; }
};

void Map(Fields& field, PodStatus& status) {
  field("phase", status.phase);
  field("podIP", status.address);
  field("reason", status.detail.reason);
  field("message", status.detail.message);
  field("conditions", status.conditions);
  field("initContainerStatuses", status.init_containers);
  field("containerStatuses", status.containers);
}

struct PodObject {
  Identity identity;
  SizedSpec spec;
  PodStatus status;
};

void Map(Fields& field, PodObject& pod) {
  field("metadata", pod.identity);
  field("spec", pod.spec);
  field("status", pod.status);
}

// As for the scheduler, a container that is being resized counts with the larger of its sizes, unless the kubelet has
// found that the new one can never fit.
void CountResizes(const PodStatus& status, const std::vector<ContainerStatus>& reported,
                  std::vector<Container>& containers) {
  const bool infeasible = std::ranges::any_of(status.conditions, [](const Detail& condition) {
    return condition.type == "PodResizePending" && condition.reason == "Infeasible";
  });
  for (const ContainerStatus& report : reported) {
    if (report.allocated.empty() && report.actual.requests.empty()) continue;
    const auto container = std::ranges::find(containers, report.name, &Container::name);
    if (container == containers.end()) continue;
    ResourceList& requests = container->resources.requests;
    for (const ResourceList* amounts : {&report.allocated, &report.actual.requests}) {
      const bool replace = infeasible && (amounts == &report.allocated || report.allocated.empty());
      for (const auto& [name, amount] : *amounts) requests[name] = replace ? amount : std::max(requests[name], amount);
    }
  }
}

Exit ExitOf(const std::string& container, const Detail& terminated) {
  return {.code = terminated.exit_code.value_or(0),
          .reason = terminated.ToNotice().reason,
          .message = std::string(Tail(terminated.message, kMaxExitMessage)),
          .time = terminated.finished,
          .container = container};
}

bool IsMadeUp(const Detail& terminated) { return terminated.reason == kContainerLost; }

// For a pod that ended without its trainer reporting an exit.
Exit ExitOfPod(const PodStatus& status) {
  if (status.phase == "Succeeded") return {.code = 0};
  for (const auto& [name, state, allocated, actual] : status.init_containers) {
    if (!state.terminated || state.terminated->exit_code.value_or(0) == 0 || IsMadeUp(*state.terminated)) continue;
    Exit exit = ExitOf(name, *state.terminated);
    exit.reason = "Init:" + exit.reason;
    return exit;
  }
  Notice notice = status.detail.ToNotice();
  for (const auto& [name, state, allocated, actual] : status.containers) {
    if (notice.reason.empty() && state.terminated && IsMadeUp(*state.terminated)) notice = state.terminated->ToNotice();
  }
  return {.reason = std::move(notice.reason), .message = std::move(notice.message)};
}

// Of a pod with no one main container, the first that failed stands for it, else the first that has not ended.
std::string_view MainContainerOf(const PodStatus& status, std::string_view named) {
  if (named != kEveryContainer || status.containers.empty()) return named;
  return std::ranges::min_element(status.containers, {},
                                  [](const ContainerStatus& container) {
                                    const auto& end = container.state.terminated;
                                    return std::pair(!end || end->exit_code.value_or(0) == 0, end.has_value());
                                  })
      ->name;
}

void ReadContainers(const PodStatus& status, std::string_view main, Worker& worker) {
  worker.started = status.phase == "Running" && status.containers.empty();
  for (const auto& [name, state, allocated, actual] : status.containers) {
    if (name != main) {
      worker.sidecar_alive = worker.sidecar_alive || !state.terminated;
      worker.sidecar_failed = worker.sidecar_failed || (state.terminated && ExitOf(name, *state.terminated).code != 0);
    } else if (state.terminated && !IsMadeUp(*state.terminated)) {
      worker.started = true;
      worker.exit = ExitOf(name, *state.terminated);
    } else {
      worker.started = state.running.has_value();
    }
  }
  if (!worker.exit && worker.terminal) worker.exit = ExitOfPod(status);

  for (const auto* containers : {&status.containers, &status.init_containers}) {
    for (const auto& [name, state, allocated, actual] : *containers) {
      if (!state.waiting || state.waiting->reason.empty()) continue;
      const std::string& reason = state.waiting->reason;
      if (reason != "ContainerCreating" && reason != "PodInitializing") worker.blocked = state.waiting->ToNotice();
    }
  }
}

void ReadConditions(const PodStatus& status, Worker& worker) {
  worker.ready = worker.started && !worker.exit;
  for (const Detail& condition : status.conditions) {
    const bool holds = condition.status == "True";
    if (condition.type == "Ready" && !holds) worker.ready = false;
    if (condition.type == "DisruptionTarget" && holds) worker.disruption = condition.ToNotice();
    const bool refused = condition.type == "PodScheduled" && !holds && condition.reason != "SchedulingGated";
    if (refused && worker.node.empty()) worker.unschedulable = condition.ToNotice();
    if (condition.type == "PodScheduled" && holds && condition.since) worker.bound = *condition.since;
  }
}

void ReadInitContainers(const PodObject& pod, Worker& worker) {
  for (const auto& [name, state, allocated, actual] : pod.status.init_containers) {
    const auto spec = std::ranges::find(pod.spec.init_containers, name, &Container::name);
    if (spec != pod.spec.init_containers.end() && spec->restart_policy == "Always") continue;
    worker.initializing = worker.initializing || state.running;
    if (!state.terminated || !state.terminated->finished) continue;
    const Time began = state.terminated->started.value_or(worker.bound + worker.init_time);
    worker.init_time += std::max(*state.terminated->finished - began, Duration::zero());
  }
}

void ReadAgent(const PodObject& pod, Worker& worker) {
  worker.wrapped = !pod.identity.agent.empty();
  if (!worker.wrapped) return;
  worker.detached = pod.identity.agent == channel::kDetached;
  worker.agent_container = pod.identity.main_container;
  if (worker.started && !worker.exit) worker.agent_address = pod.status.address;
}

bool EndedUnprompted(const Worker& worker, const Identity& identity) {
  if (worker.disruption || worker.pod_failure) return false;
  if (!identity.deletion_deadline) return true;
  // A grace period that was cut short, as the kubelet does at the end, no longer tells when the deletion was asked for.
  const int64_t grace = identity.deletion_grace.value_or(0);
  return grace > 1 && worker.exit->time && *worker.exit->time < *identity.deletion_deadline - Seconds(grace);
}

Worker ToWorker(const PodObject& pod) {
  const auto& [identity, spec, status] = pod;
  Worker worker{.ns = identity.ns,
                .name = identity.name,
                .uid = identity.uid,
                .resource_version = identity.resource_version,
                .job_name = identity.job->name,
                .job_uid = identity.job->uid,
                .role = identity.role,
                .rank = FromAnnotation(*identity.rank).rank,
                .step = FromAnnotation(*identity.rank).step,
                .generation = *identity.generation,
                .created = identity.created,
                .node = spec.node_name,
                .bound = identity.created,
                .requests = RequestsOf(spec),
                .priority = spec.priority.value_or(0),
                .grace_period = Seconds(identity.deletion_grace.value_or(spec.grace_period_seconds.value_or(0))),
                .gated = !spec.scheduling_gates.empty(),
                .terminal = status.IsTerminal(),
                .spot = identity.spot,
                .deadline_expedited = spec.active_deadline_seconds == 1,
                .avoids_nodes = identity.avoids_nodes,
                .limits_storage = spec.LimitsStorage(),
                .deletion_deadline = identity.deletion_deadline,
                .forced = identity.deletion_grace == 0};
  if (status.phase == "Failed" && !status.detail.reason.empty()) worker.pod_failure = status.detail.ToNotice();
  ReadContainers(status, MainContainerOf(status, identity.main_container), worker);
  ReadConditions(status, worker);
  ReadInitContainers(pod, worker);
  ReadAgent(pod, worker);
  if (worker.exit) {
    worker.exit->unprompted = EndedUnprompted(worker, identity);
    worker.exit->seen_at_version = identity.resource_version;
  }
  return worker;
}

}  // namespace

std::optional<ObservedPod> DecodePod(const nlohmann::json& object) {
  auto pod = Read<PodObject>(object);
  CountResizes(pod.status, pod.status.init_containers, pod.spec.init_containers);
  CountResizes(pod.status, pod.status.containers, pod.spec.containers);
  if (pod.identity.rank && pod.identity.generation) {
    return ObservedPod{.worker = std::make_shared<const Worker>(ToWorker(pod))};
  }
  if (pod.spec.node_name.empty() || pod.status.IsTerminal()) return std::nullopt;
  return ObservedPod{
      .node = pod.spec.node_name, .requests = RequestsOf(pod.spec), .priority = pod.spec.priority.value_or(0)};
}

}  // namespace shunter::api
