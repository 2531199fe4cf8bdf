#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

namespace shunter::agent {

// The trainer and all that descends from it. This process adopts their orphans, also where it is not PID 1, so once it
// has no child they are all dead. There can be only one in a process.
class ProcessTree {
 public:
  ProcessTree();

  // Runs `command`, which ends with a null, in a session of its own. Returns 0, or the errno that kept it from running.
  int Start(char* const* command, const std::vector<std::string>& environment, int out, int err);
  // To the trainer alone, as the kubelet would.
  void Signal(int signal) const;
  // Sends SIGKILL to all that can be reached now. Those that a dying parent leaves behind are reached by Reap().
  void Kill();

  struct Reaped {
    std::optional<int> trainer_code;  // If it has just ended. 128 plus the signal, if one ended it.
    bool alive = false;               // A process is left.
  };
  // Call it after each SIGCHLD. Nothing outlives the trainer, as in a container.
  Reaped Reap();

 private:
  pid_t trainer_ = 0;  // 0 once it is reaped, and its number may be another's.
  bool killing_ = false;
};

}  // namespace shunter::agent
