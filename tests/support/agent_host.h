#pragma once

#include <sys/types.h>

#include <chrono>
#include <filesystem>
#include <map>
#include <memory>
#include <source_location>
#include <string>
#include <vector>

#include "sim/kubelet.h"
#include "support/process.h"

namespace shunter::test {

inline const std::string kAgentBinary = std::filesystem::path(SHUNTER_BINARY).replace_filename("shunter-agent");

// One process of the stand-in trainer.
struct Trainer {
  int rank = 0;
  int attempt = 0;
  pid_t pid = 0;
  std::chrono::steady_clock::time_point started;
  bool overlapped = false;  // A process of an earlier attempt still lived then.

  void Exit(int code) const;
  bool IsAlive() const;
};

// Beside the simulated kubelet, runs the trainer container of each pod that has an agent as a real process: with the
// pod's own command and variables, and at its address. Thread-safe.
class AgentHost {
 public:
  // `kubelet` must outlive it.
  AgentHost(const kube::Connection& connection, sim::Kubelet& kubelet, std::filesystem::path folder);

  // For spec.trainer.command, of one job.
  std::vector<std::string> TrainerCommand() const;
  // All that have started, oldest first.
  std::vector<Trainer> Trainers() const;
  // Waits until the attempt has this many, and gives them by rank.
  std::vector<Trainer> AwaitTrainers(int attempt, size_t count,
                                     std::source_location where = std::source_location::current()) const;

  // Later agents listen where the operator cannot reach them.
  void BlockChannel();
  pid_t AgentOf(const sim::Pod& pod);
  void Signal(const sim::Pod& pod, int signal);
  std::string Log(const sim::Pod& pod);

 private:
  struct Container {
    std::unique_ptr<Process> agent;
    bool stopping = false;
    bool released = false;
  };

  // On the watch's thread.
  void Sync(const sim::Pod& pod);
  void Launch(const sim::Pod& pod, Container& container);
  std::string ValueOf(const sim::Pod& pod, const sim::Value& variable);
  void ReportExits();

  sim::Kubelet& kubelet_;
  const std::filesystem::path folder_;
  bool blocked_ = false;
  std::map<std::string, Container> containers_;  // By pod UID.
  sim::PodWatch watch_;                          // Last, so that its thread ends first.
};

}  // namespace shunter::test
