#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "kube/connection/connection.h"
#include "kube/request.h"
#include "sim/pod.h"
#include "sim/pod_step.h"
#include "sim/pod_watch.h"

namespace shunter::sim {

// Picks pods, present and future. An empty field matches any.
struct PodMatch {
  std::string node;
  std::string job;
  std::optional<int> rank;
  std::string name;
  bool with_agent = false;
};

// One of the 16 million in 127.0.0.0/8, which no other test on this machine is likely to have. Thread-safe.
std::string NewLoopbackAddress();

// Plays the kubelet of many nodes: starts bound pods, ends them on their deadline and finishes their deletion.
//
//   An image whose name contains "missing"        stays Pending with ImagePullBackOff
//   A container's variable SIM_RUN_SECONDS        it exits 0 that long after its start
//   The annotation sim.shunter.dev/exit           the container "node" exits with that code,
//   and sim.shunter.dev/message                   and that termination message
//
// Thread-safe. A call is in force when it returns, and a later call overrides an earlier one.
class Kubelet {
 public:
  explicit Kubelet(const kube::Connection& connection);

  // Pods on other nodes are never touched.
  void Adopt(const std::string& node);
  // The operator dials pods that have an agent, so those get loopback addresses, which the endpoint controllers refuse.
  // In a network namespace where 10.244.0.0/16 is local, call this to give them ordinary ones.
  void UsePodNetwork();

  void HoldPending(const PodMatch& pods = {});
  void ReleasePending(const PodMatch& pods = {});
  // The containers keep running, however long ago the grace period ended.
  void HoldDeletion(const PodMatch& pods = {});
  void ReleaseDeletion(const PodMatch& pods = {});
  void ExitOnSigterm(int code, const PodMatch& pods = {});
  // Fails new pods with UnexpectedAdmissionError.
  void Reject(const PodMatch& pods = {});
  // Does nothing at all for the node's pods, as if it had lost power.
  void Silence(const std::string& node);
  void Revive(const std::string& node);

 private:
  using Change = std::function<void(Behaviour&)>;
  struct Progress {
    std::string address;
    // Each write makes a new version, so one write for each is enough.
    std::string written_version;
  };

  template <typename T>
  void Set(const PodMatch& pods, T Behaviour::* field, T value);

  // On the watch's thread.
  Behaviour BehaviourOf(const Pod& pod) const;
  void SyncAll();
  void Sync(const std::string& uid);
  void Send(const std::string& uid, kube::Request request);

  std::set<std::string> nodes_;
  std::vector<std::pair<PodMatch, Change>> rules_;
  std::map<std::string, Progress> progress_;  // By UID.
  int addresses_given_ = 0;
  bool has_pod_network_ = false;
  PodWatch watch_;  // Last, so that its thread ends first.
};

}  // namespace shunter::sim
