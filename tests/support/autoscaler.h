#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "sim/kubelet.h"
#include "sim/node.h"
#include "sim/pod_watch.h"

namespace shunter::test {

// Whose events the autoscaler writes. They differ most in how they tell of a stock-out.
enum class Dialect : uint8_t {
  kClusterAutoscaler,  // NotTriggerScaleUp, with the group in back-off.
  kGke,                // FailedScaleUp.
  kKarpenter,          // InsufficientCapacityError, on the NodeClaim and not on the pod.
  kSilent,             // Every event is lost.
};

// How far an ordered machine gets.
enum class Delivery : uint8_t { kNothing, kWithoutDevices, kWhole };

struct NodeGroup {
  // Its name is the group's, and the nodes are NAME-0, NAME-1 and so on.
  sim::Node machine;
  // All that the autoscaler knows of a node before it boots. The machine's other labels come with its devices.
  std::map<std::string, std::string> labels;
  int stock = std::numeric_limits<int>::max();
  Delivery delivery = Delivery::kWhole;
};

// Plays a node autoscaler and its cloud: orders one machine for each unschedulable pod, from the first group whose
// labels, taints and resources suit it. It never removes a node. Thread-safe.
class Autoscaler {
 public:
  Autoscaler(const kube::Connection& connection, sim::Kubelet& kubelet, Dialect dialect, std::vector<NodeGroup> groups);

  // Applies to the machines already ordered too.
  void Deliver(const std::string& group, Delivery delivery);
  int Ordered(const std::string& group);

 private:
  enum class Outcome : uint8_t { kOrdered, kOutOfStock, kNoGroup };
  struct Group {
    NodeGroup spec;
    std::vector<Delivery> machines;
  };

  // On the watch's thread.
  Group& Find(const std::string& name);
  void Scan();
  void Serve(Group& group, const std::vector<const sim::Pod*>& waiting, const std::set<std::string>& busy_nodes);
  void Boot(Group& group, size_t index);
  void Tell(const sim::Pod& pod, Outcome outcome, const std::string& group);
  void Emit(const nlohmann::json& object, const char* type, const char* reason, const std::string& message);
  void Write(const char* method, const std::string& path, const nlohmann::json& body);

  sim::Kubelet& kubelet_;
  const Dialect dialect_;
  std::vector<Group> groups_;
  std::map<std::string, Outcome> told_;  // By the pod's UID.
  sim::PodWatch watch_;                  // Last, so that its thread ends first.
};

}  // namespace shunter::test
