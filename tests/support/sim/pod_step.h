#pragma once

#include <optional>
#include <string>

#include "base/time.h"
#include "sim/pod.h"

// What a kubelet would do next with one pod. Pure. No container is ever restarted, as under `restartPolicy: Never`.
namespace shunter::sim {

struct Behaviour {
  bool silent = false;
  bool reject = false;
  bool hold_pending = false;
  bool hold_deletion = false;
  int sigterm_exit_code = 143;
};

struct Exit {
  int code = 0;
  std::string message;
  std::string reason;  // Such as "OOMKilled". Empty: "Completed" or "Error", by the code.
  std::string container = kTrainerContainer;
};

// At most one of these is set.
struct PodStep {
  // A merge patch of the status subresource. It names the pod's resourceVersion, so it overwrites nobody's write.
  std::string patch;
  bool remove = false;
  std::optional<Time> wake;
};

// `address` is the pod's if this step starts it.
PodStep NextStep(const Pod& pod, const Behaviour& behaviour, const std::string& address, Time now);

// A patch as in PodStep, or nothing unless the container is running.
std::optional<std::string> ExitPatch(const Pod& pod, const Exit& exit, Time now);

}  // namespace shunter::sim
