#pragma once

#include <map>
#include <set>
#include <string>

#include "api_server.h"
#include "sim/pod_step.h"

namespace shunter::faults {

// The whole CPUs that its first container asks for.
int64_t CpusOfPod(const sim::Value& pod);

// The scheduler and every kubelet. Each acts on a pod a moment after it has changed.
class Nodes {
 public:
  // Both must outlive it.
  Nodes(Timeline& timeline, ApiServer& server);

  // Ends that container, or else the pod's first.
  void Exit(const sim::Pod& pod, int code, const std::string& container = "");
  void Exit(const sim::Pod& pod, const sim::Exit& exit);
  // How every kubelet that is not silent treats its pods from now on.
  void Behave(const sim::Behaviour& behaviour);

  std::set<std::string> unschedulable;  // The scheduler refuses these nodes, for a reason that no object shows.
  std::set<std::string> silent;         // Their kubelets do nothing.
  std::map<std::string, Duration> time_to_stop;  // By pod UID, for a trainer that saves after SIGTERM.

 private:
  void OnChange(const ApiServer::Change& change);
  void TendAfter(Duration delay, const sim::Value& pod);
  void Tend(const Address& address, const std::string& version);
  void Schedule(const sim::Pod& pod);
  bool Fits(const sim::Pod& pod, const sim::Value& node);

  Timeline& timeline_;
  ApiServer& server_;
  sim::Behaviour behaviour_;
};

}  // namespace shunter::faults
