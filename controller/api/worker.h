#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "api/meta.h"
#include "api/pod_id.h"
#include "api/resources.h"
#include "base/time.h"
#include "channel/contract.h"

// Pods as the operator remembers them.
namespace shunter::api {

inline constexpr std::string_view kTrainerContainer = "node";
inline constexpr std::string_view kRankKey = "batch.kubernetes.io/job-completion-index";
inline constexpr std::string_view kRoleKey = "jobset.sigs.k8s.io/replicatedjob-name";
// Under a runtime with several jobs the completion index repeats, so this holds the rank.
inline constexpr std::string_view kJobRankKey = "shunter.dev/rank";
// The container whose end is the pod's, where that is not the trainer. `kEveryContainer` waits for them all.
inline constexpr std::string_view kMainContainerKey = "shunter.dev/main-container";
inline constexpr std::string_view kEveryContainer = "*";
inline constexpr std::string_view kGenerationKey = "shunter.dev/pod-generation";
// On a pod whose main container runs under an agent: channel::kAttached or kDetached.
inline constexpr std::string_view kAgentKey = "shunter.dev/agent";
// On a pod that was told to keep off nodes which other jobs held when it was made.
inline constexpr std::string_view kAvoidsNodesKey = "shunter.dev/avoids-held-nodes";

// The devices that the pod gets through claims, as "nvidia.com/gpu=8,...". They count as its requests.
inline constexpr std::string_view kClaimedDevicesKey = "shunter.dev/claimed-devices";
// The kubelet's reason for a container that it never ran, or has lost.
inline constexpr std::string_view kContainerLost = "ContainerStatusUnknown";

// A reason and message as Kubernetes gave them.
struct Notice {
  std::string reason;
  std::string message;
  bool operator==(const Notice&) const = default;
};

// How the trainer ended, or the init container or pod whose failure kept it from running.
struct Exit {
  std::optional<int> code;
  std::string reason;
  std::string message;
  std::optional<Time> time;
  // It ended before anything asked the pod to stop, so the outcome is the trainer's own.
  bool unprompted = false;
  // The pod's resource version when this was first seen. It orders exits within one second.
  std::string seen_at_version;
  std::string container;
  bool operator==(const Exit&) const = default;
};

enum class Contact : uint8_t {
  kDialling,  // For the first time.
  kAnswers,
  kUnreachable,
  kMute,  // Its port takes a connection, and nothing comes.
};

// What this operator has heard from a worker's agent, and asked of it.
struct AgentSight {
  Contact contact = Contact::kDialling;
  Time silent_since;  // Unless it answers.
  std::optional<channel::Call> call;
  Time called;

  // As of `heard`.
  Time heard;
  int attempt = 0;  // 0 until it has answered.
  int fence = 0;
  bool alive = true;
  std::optional<Exit> exit;  // Of that attempt's trainer, if it ended by itself.
  Time last_active;
  std::string output;
  Opaque progress;  // Its trainer's last report, as `status.trainerStatus` would hold it.
};

// A pod that a TrainJob controls.
struct Worker {
  std::string ns;
  std::string name;
  std::string uid;
  std::string resource_version;
  std::string job_name;
  std::string job_uid;
  std::string role;  // Its replicated job, when the runtime has several.
  int rank = 0;      // These two are as in PodId.
  bool step = false;
  int generation = 0;
  Time created;
  std::string node;  // Empty until the pod is bound.
  Time bound;
  Duration init_time{};  // That its finished init containers took.
  Resources requests;
  int priority = 0;
  Seconds grace_period{};  // That of its deletion, once there is one.

  bool gated = false;         // It has a scheduling gate.
  bool initializing = false;  // An init container runs, and it is no sidecar.
  bool started = false;
  bool ready = false;
  bool terminal = false;  // Succeeded or Failed, so it holds no devices.
  bool sidecar_failed = false;
  bool sidecar_alive = false;
  bool spot = false;                // As it was created.
  bool deadline_expedited = false;  // activeDeadlineSeconds is 1.
  bool avoids_nodes = false;
  bool has_claims = false;
  bool limits_storage = false;  // The kubelet may evict it for that, and say so only in an event.
  bool events_unread = false;   // It has ended, and whether there is such an event is not known yet.
  bool rebooted = false;        // Its node has, since it started.
  std::optional<Exit> exit;
  std::optional<Notice> pod_failure;    // status.reason of a Failed pod.
  std::optional<Notice> disruption;     // The DisruptionTarget condition.
  std::optional<Notice> unschedulable;  // The scheduler has found no node for it.
  std::optional<Notice> blocked;        // A container waits on something that is wrong.
  std::optional<Time> deletion_deadline;
  bool forced = false;  // Its deletion has no grace period left.

  bool wrapped = false;  // It was made with an agent.
  bool detached = false;
  std::string agent_container;
  std::string agent_address;  // Only while that container runs.
  std::shared_ptr<const AgentSight> agent;

  PodId id() const { return {rank, step}; }
  std::string JobKey() const { return ns + "/" + job_name; }
  bool HoldsResources() const { return !node.empty() && !terminal; }
  bool HasLiveAgent() const { return !agent_address.empty(); }
};

// Any pod. Of other people's pods, only what they occupy is kept.
struct ObservedPod {
  std::string node;
  Resources requests;
  int priority = 0;
  std::shared_ptr<const Worker> worker;
  std::string ns;
};

// `latest` with what only an earlier sight of the same pod can tell: when and how its trainer first ended, what its
// agent said, and that its node has rebooted.
inline Worker WithEarlierSight(Worker latest, const Worker& earlier) {
  if (earlier.exit) latest.exit = earlier.exit;
  latest.started = latest.started || earlier.started;
  latest.rebooted = earlier.rebooted;
  latest.agent = earlier.agent;
  return latest;
}

}  // namespace shunter::api
