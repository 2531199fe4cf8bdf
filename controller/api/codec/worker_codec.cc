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

std::optional<int> ParseIndex(std::string_view text, int least = 0) {
  const auto number = ParseInteger(text);
  if (!number || *number < least || *number > INT32_MAX) return std::nullopt;
  return static_cast<int>(*number);
}

template <typename T = std::string>
T Annotation(const nlohmann::json& pod, std::string_view key) {
  return At<T>(pod, "metadata", "annotations", key);
}

// What the metadata tells. Nothing for someone else's pod.
std::optional<Worker> ReadIdentity(const nlohmann::json& pod) {
  const auto owners = At<std::vector<OwnerReference>>(pod, "metadata", "ownerReferences");
  const OwnerReference* job = ControllingJob(owners);
  // The garbage collector never removes a pod whose owner is of a version that is not served. Taken for a deleted
  // job's, such a pod would be waited for without end.
  if (job == nullptr || job->api_version != kTrainerApiVersion) return std::nullopt;
  const std::string job_rank = Annotation(pod, kJobRankKey);
  const bool several_jobs = !job_rank.empty();
  const auto rank = several_jobs ? ParseIndex(job_rank, -INT32_MAX) : ParseIndex(Annotation(pod, kRankKey));
  const auto generation = ParseIndex(Annotation(pod, kGenerationKey));
  if (!rank || !generation) return std::nullopt;
  const std::string agent = Annotation(pod, kAgentKey);
  return Worker{.ns = At<std::string>(pod, "metadata", "namespace"),
                .name = At<std::string>(pod, "metadata", "name"),
                .uid = At<std::string>(pod, "metadata", "uid"),
                .resource_version = At<std::string>(pod, "metadata", "resourceVersion"),
                .job_name = job->name,
                .job_uid = job->uid,
                .role = several_jobs ? Annotation(pod, kRoleKey) : "",
                .rank = FromAnnotation(*rank).rank,
                .step = FromAnnotation(*rank).step,
                .generation = *generation,
                .created = At<Time>(pod, "metadata", "creationTimestamp"),
                .spot = Annotation<Tier>(pod, kTierAnnotation) == Tier::kSpot,
                .avoids_nodes = !Annotation(pod, kAvoidsNodesKey).empty(),
                .deletion_deadline = At<std::optional<Time>>(pod, "metadata", "deletionTimestamp"),
                .wrapped = !agent.empty(),
                .detached = agent == channel::kDetached};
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
  std::vector<Skipped> claims;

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
  field("resourceClaims", spec.claims);
}

struct Detail : ObservedCondition {
  std::optional<int> exit_code;
  std::optional<Time> started;
  std::optional<Time> finished;

  Notice ToNotice() const { return {std::string(Head(reason, 128)), std::string(Head(message, kMaxNoticeMessage))}; }
};

// A pod condition or a container state.
void Map(Fields& field, Detail& detail) {
  Map(field, static_cast<ObservedCondition&>(detail));
  field("exitCode", detail.exit_code);
  field("startedAt", detail.started);
  field("finishedAt", detail.finished);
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
  const auto order = [](const ContainerStatus& container) {
    const auto& end = container.state.terminated;
    return std::pair(!end || end->exit_code.value_or(0) == 0, end.has_value());
  };
  return std::ranges::min_element(status.containers, {}, order)->name;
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

void ReadInitContainers(const PodSpec& pod, const PodStatus& status, Worker& worker) {
  for (const auto& [name, state, allocated, actual] : status.init_containers) {
    const auto spec = std::ranges::find(pod.init_containers, name, &Container::name);
    if (spec != pod.init_containers.end() && spec->restart_policy == "Always") continue;
    worker.initializing = worker.initializing || state.running;
    if (!state.terminated || !state.terminated->finished) continue;
    const Time began = state.terminated->started.value_or(worker.bound + worker.init_time);
    worker.init_time += std::max(*state.terminated->finished - began, Duration::zero());
  }
}

bool EndedUnprompted(const Worker& worker, int64_t deletion_grace) {
  if (worker.disruption || worker.pod_failure) return false;
  if (!worker.deletion_deadline) return true;
  // A grace period that was cut short, as the kubelet does at the end, no longer tells when the deletion was asked for.
  return deletion_grace > 1 && worker.exit->time &&
         *worker.exit->time < *worker.deletion_deadline - Seconds(deletion_grace);
}

void AddClaimedDevices(std::string_view list, Resources& requests) {
  for (const std::string_view entry : Split(list, ',')) {
    const auto parts = Split(entry, '=');
    if (parts.size() == 2) requests.Add(parts[0], ParseIndex(parts[1]).value_or(0));
  }
}

struct RequestMapping {
  std::string resource;
};

void Map(Fields& field, RequestMapping& mapping) { field("resourceName", mapping.resource); }

// Where the scheduler has turned a request into a claim, the claim counts.
Resources WithoutClaimed(Resources requests, const nlohmann::json& pod) {
  for (const auto& [resource] :
       At<std::vector<RequestMapping>>(pod, "status", "extendedResourceClaimStatus", "requestMappings"))
    requests.Add(resource, -requests.Get(resource));
  return requests;
}

void ReadState(const nlohmann::json& pod, const SizedSpec& spec, const PodStatus& status, Worker& worker) {
  const auto deletion_grace = At<std::optional<int64_t>>(pod, "metadata", "deletionGracePeriodSeconds");
  const auto main =
      Annotation<std::optional<std::string>>(pod, kMainContainerKey).value_or(std::string(kTrainerContainer));
  worker.node = spec.node_name;
  worker.bound = worker.created;
  worker.requests = RequestsOf(spec);
  worker.has_claims = !spec.claims.empty();
  if (worker.has_claims) AddClaimedDevices(Annotation(pod, kClaimedDevicesKey), worker.requests);
  worker.priority = spec.priority.value_or(0);
  worker.grace_period = Seconds(deletion_grace.value_or(spec.grace_period_seconds.value_or(0)));
  worker.gated = !spec.scheduling_gates.empty();
  worker.terminal = status.IsTerminal();
  worker.deadline_expedited = spec.active_deadline_seconds == 1;
  worker.limits_storage = spec.LimitsStorage();
  worker.forced = deletion_grace == 0;
  if (status.phase == "Failed" && !status.detail.reason.empty()) worker.pod_failure = status.detail.ToNotice();
  ReadContainers(status, MainContainerOf(status, main), worker);
  ReadConditions(status, worker);
  ReadInitContainers(spec, status, worker);
  if (worker.wrapped) worker.agent_container = main;
  if (worker.wrapped && worker.started && !worker.exit) worker.agent_address = status.address;
  if (worker.exit) {
    worker.exit->unprompted = EndedUnprompted(worker, deletion_grace.value_or(0));
    worker.exit->seen_at_version = worker.resource_version;
  }
}

}  // namespace

std::optional<ObservedPod> DecodePod(const nlohmann::json& object) {
  auto spec = At<SizedSpec>(object, "spec");
  const auto status = At<PodStatus>(object, "status");
  CountResizes(status, status.init_containers, spec.init_containers);
  CountResizes(status, status.containers, spec.containers);
  if (auto worker = ReadIdentity(object)) {
    ReadState(object, spec, status, *worker);
    return ObservedPod{.worker = std::make_shared<const Worker>(*std::move(worker))};
  }
  if (spec.node_name.empty() || status.IsTerminal()) return std::nullopt;
  return ObservedPod{.node = spec.node_name,
                     .requests = WithoutClaimed(RequestsOf(spec), object),
                     .priority = spec.priority.value_or(0),
                     .ns = DecodeMeta(object).ns};
}

}  // namespace shunter::api
