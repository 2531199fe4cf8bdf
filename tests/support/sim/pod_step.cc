#include "sim/pod_step.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "kube/json.h"

namespace shunter::sim {
namespace {

using Json = nlohmann::json;

constexpr const char* kExitAnnotation = "sim.shunter.dev/exit";
constexpr const char* kMessageAnnotation = "sim.shunter.dev/message";
constexpr const char* kRunSecondsVariable = "SIM_RUN_SECONDS";
constexpr const char* kContainers = "containerStatuses";
constexpr const char* kInitContainers = "initContainerStatuses";

bool IsIn(const Json& container, const char* state) { return kube::Member(container, "state").contains(state); }

bool HasMissingImage(const Value& container) { return container["image"].text().contains("missing"); }

// Edits a copy of a pod's status.
class StatusWriter {
 public:
  StatusWriter(const Pod& pod, Time now)
      : pod_(pod), now_(FormatTime(WholeSeconds(now))), status_(pod.object["status"].json()) {}

  void Start(const std::string& address) {
    status_["startTime"] = now_;
    status_["podIP"] = address;
    status_["podIPs"] = Json::array({Json{{"ip", address}}});
    bool initialized = true;
    for (const Value& container : pod_.object["spec.initContainers"].items()) {
      Json& started = status_[kInitContainers].emplace_back(StartContainer(container, initialized));
      initialized = IsIn(started, "running");
      if (initialized && container["restartPolicy"].text() != "Always") Terminate(started, {});
    }
    for (const Value& container : pod_.object["spec.containers"].items()) {
      status_[kContainers].push_back(StartContainer(container, initialized));
    }
    SetCondition("PodReadyToStartContainers", true);
    SetCondition("Initialized", initialized);
    Summarize();
  }

  // False unless the container was running.
  bool End(const Exit& exit) {
    for (Json& container : status_[kContainers]) {
      if (container["name"] != exit.container || !IsIn(container, "running")) continue;
      Terminate(container, exit);
      Summarize();
      return true;
    }
    return false;
  }

  void StopAll(int code) {
    Stop(kContainers, code);
    Stop(kInitContainers, code);
    Summarize();
  }

  void Fail(const std::string& reason, const std::string& message) {
    status_["phase"] = "Failed";
    status_["reason"] = reason;
    status_["message"] = message;
  }

  std::string Patch() const {
    const Json metadata = {{"resourceVersion", pod_.object["metadata.resourceVersion"].text()}};
    return kube::DumpJson({{"metadata", metadata}, {"status", status_}});
  }

 private:
  Json StartContainer(const Value& spec, bool may_start) const {
    const std::string name = spec["name"].text();
    const std::string image = spec["image"].text();
    const bool runs = may_start && !HasMissingImage(spec);
    Json status = {{"name", name}, {"image", image}, {"restartCount", 0}, {"ready", runs}, {"started", runs}};
    if (runs) {
      status["containerID"] = "sim://" + pod_.uid + "-" + name;
      status["state"]["running"]["startedAt"] = now_;
    } else if (may_start) {
      status["state"]["waiting"]["reason"] = "ImagePullBackOff";
      status["state"]["waiting"]["message"] = "Back-off pulling image \"" + image + "\"";
    } else {
      status["state"]["waiting"]["reason"] = "PodInitializing";
    }
    return status;
  }

  void Terminate(Json& container, const Exit& exit) const {
    const char* usual_reason = exit.code == 0 ? "Completed" : "Error";
    const Json ended = {{"exitCode", exit.code},
                        {"reason", exit.reason.empty() ? usual_reason : exit.reason},
                        {"message", exit.message},
                        {"startedAt", container["state"]["running"]["startedAt"]},
                        {"finishedAt", now_}};
    container["state"] = {{"terminated", ended}};
    container["ready"] = false;
    container["started"] = false;
  }

  void Stop(const char* list, int code) {
    for (Json& container : status_[list]) {
      if (IsIn(container, "running")) Terminate(container, {.code = code});
      if (IsIn(container, "waiting")) Terminate(container, {.code = 137, .reason = "ContainerStatusUnknown"});
    }
  }

  // Derives the phase and the readiness from the containers.
  void Summarize() {
    const Json& containers = status_[kContainers];
    const auto count = [&](const char* state) {
      return std::ranges::count_if(containers, [&](const Json& container) { return IsIn(container, state); });
    };
    const auto succeeded = [](const Json& container) { return container["state"]["terminated"]["exitCode"] == 0; };
    if (count("waiting") > 0) {
      status_["phase"] = "Pending";
    } else if (count("running") > 0) {
      status_["phase"] = "Running";
    } else {
      status_["phase"] = !containers.empty() && std::ranges::all_of(containers, succeeded) ? "Succeeded" : "Failed";
      // Sidecars that are init containers end with the pod, and do not decide its phase.
      Stop(kInitContainers, 0);
    }
    const bool ready = !containers.empty() && count("running") == std::ssize(containers);
    SetCondition("ContainersReady", ready);
    SetCondition("Ready", ready);
  }

  void SetCondition(const char* type, bool holds) {
    const Json wanted = {{"type", type}, {"status", holds ? "True" : "False"}, {"lastTransitionTime", now_}};
    for (Json& condition : status_["conditions"]) {
      if (condition["type"] != type) continue;
      if (condition["status"] != wanted["status"]) condition = wanted;
      return;
    }
    status_["conditions"].push_back(wanted);
  }

  const Pod& pod_;
  const std::string now_;
  Json status_;
};

// False once anyone has reported on its containers, so that a status from a test stays.
bool AwaitsStart(const Pod& pod) {
  const Value status = pod.object["status"];
  return pod.phase == "Pending" && !status[kContainers].exists() && !status[kInitContainers].exists();
}

std::optional<Time> After(const Value& start, const Value& seconds) {
  const std::optional<Time> time = ParseTime(start.text());
  const std::optional<int64_t> count = ParseInteger(seconds.text());
  if (!time || !count) return std::nullopt;
  return *time + Seconds(*count);
}

std::optional<Exit> AnnotatedExit(const Pod& pod) {
  const Value annotations = pod.object["metadata.annotations"];
  const std::optional<int64_t> code = ParseInteger(annotations.Key(kExitAnnotation).text());
  if (!code || *code < 0 || *code > 255) return std::nullopt;
  return Exit{.code = static_cast<int>(*code), .message = annotations.Key(kMessageAnnotation).text()};
}

PodStep Admit(const Pod& pod, const Behaviour& behaviour, const std::string& address, Time now) {
  if (behaviour.hold_pending) return {};
  StatusWriter status(pod, now);
  if (behaviour.reject) {
    status.Fail("UnexpectedAdmissionError", "Pod was rejected: Allocate failed due to no healthy devices present");
  } else {
    status.Start(address);
  }
  return {.patch = status.Patch()};
}

PodStep Supervise(const Pod& pod, const Behaviour& behaviour, Time now) {
  StatusWriter status(pod, now);
  std::optional<Time> wake = After(pod.object["status.startTime"], pod.object["spec.activeDeadlineSeconds"]);
  if (wake && *wake <= now) {
    status.StopAll(behaviour.sigterm_exit_code);
    status.Fail("DeadlineExceeded", "Pod was active on the node longer than the specified deadline");
    return {.patch = status.Patch()};
  }
  if (const std::optional<Exit> exit = AnnotatedExit(pod); exit && status.End(*exit)) return {.patch = status.Patch()};
  for (const Value& container : pod.object["spec.containers"].items()) {
    const std::string name = container["name"].text();
    const Value started = pod.object["status"][kContainers].Find("name", name)["state.running.startedAt"];
    const std::optional<Time> done = After(started, container["env"].Find("name", kRunSecondsVariable)["value"]);
    if (done && *done <= now && status.End({.container = name})) return {.patch = status.Patch()};
    KeepEarliest(wake, done);
  }
  return {.wake = wake};
}

}  // namespace

PodStep NextStep(const Pod& pod, const Behaviour& behaviour, const std::string& address, Time now) {
  if (behaviour.silent) return {};
  if (pod.deleting && !behaviour.hold_deletion) {
    if (!pod.live()) return {.remove = true};
    StatusWriter status(pod, now);
    status.StopAll(behaviour.sigterm_exit_code);
    return {.patch = status.Patch()};
  }
  if (!pod.live()) return {};
  if (!AwaitsStart(pod)) return Supervise(pod, behaviour, now);
  return pod.deleting ? PodStep{} : Admit(pod, behaviour, address, now);
}

std::optional<std::string> ExitPatch(const Pod& pod, const Exit& exit, Time now) {
  StatusWriter status(pod, now);
  if (!status.End(exit)) return std::nullopt;
  return status.Patch();
}

}  // namespace shunter::sim
