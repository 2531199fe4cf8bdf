#pragma once

#include <condition_variable>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "bench/pod_tally.h"
#include "kube/client.h"
#include "sim/kubelet.h"
#include "sim/node.h"
#include "support/api.h"

namespace shunter::bench {

inline constexpr const char* kNamespace = "default";
inline constexpr int kGpusPerNode = 8;
// Of the floor, and of each contender's submissions.
inline constexpr size_t kConcurrency = 32;

sim::Node NodeAt(int index);

// Sends requests in order, kConcurrency at a time.
class Sender {
 public:
  explicit Sender(const kube::Connection& connection);

  // Returns at once.
  void Send(std::vector<kube::Request> requests);
  // Waits for every answer, and fails if one was a refusal.
  void Finish();

 private:
  std::mutex mutex_;  // Guards the next two.
  size_t unanswered_ = 0;
  std::optional<kube::Response> refusal_;
  std::condition_variable answered_;
  kube::Client client_;
};

// This process's control plane with simulated nodes, and the instruments that watch it.
class Arena {
 public:
  // Counts by verb and resource, such as "PUT trainjobs/status".
  using Writes = std::map<std::string, double>;

  explicit Arena(int nodes);

  // Ends the kubelets, the tally, the scheduler and the controller manager, which leaves only storage.
  void StopAllButApiServer();

  // Returns once `quiet` has passed with no more writes than Leases account for. The default outlasts the second for
  // which controllers gather their updates.
  void Settle(Duration quiet = Duration(1200));

  std::string ServerMetrics();
  // Of every client, by the API server's own count, including those that it refused.
  Writes CountWrites();
  // Of etcd, the API server, the scheduler and the controller manager.
  double ControlPlaneCpuSeconds() const;

  test::Api& api() { return api_; }
  Sender& sender() { return sender_; }
  sim::Kubelet& kubelet() { return *kubelet_; }
  PodTally& tally() { return *tally_; }

 private:
  int64_t Revision();

  test::Api api_;
  Sender sender_;
  std::optional<sim::Kubelet> kubelet_;
  std::optional<PodTally> tally_;
  std::vector<std::string> daemons_ = {"etcd", "apiserver", "scheduler", "controller-manager"};
};

}  // namespace shunter::bench
