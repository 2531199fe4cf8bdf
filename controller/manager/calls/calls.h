#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "kube/dispatcher.h"
#include "kube/work_queue.h"
#include "manager/cluster_state.h"
#include "manager/metrics.h"

namespace shunter::manager {

// Sends calls on behalf of jobs, each job in its own lane, and backs a job off when one fails.
class Calls {
 public:
  Calls(kube::Dispatcher& dispatcher, ClusterState& state, kube::WorkQueue& queue, Metrics& metrics)
      : dispatcher_(dispatcher), state_(state), queue_(queue), metrics_(metrics) {}

  // Neither function runs once the job is gone. The job is woken after a reply, and after a call that `make` drops.
  using Make = std::function<std::optional<kube::Request>(JobState&)>;
  using Done = std::function<void(JobState&, const kube::Response&)>;
  enum class Turn : uint8_t { kLast, kFirst };
  void ForJob(const std::shared_ptr<JobState>& job, Make make, Done done, Turn turn = Turn::kLast);

  // For pods, which may outlive their job. `done` does not run once nothing is left under the name.
  void ForSlot(const std::string& key, std::function<kube::Request()> make,
               std::function<void(JobSlot&, const kube::Response&)> done);

  // For objects that jobs share.
  void ForCluster(std::function<kube::Request()> make, kube::Dispatcher::Done done) {
    dispatcher_.Submit("shared", std::move(make), std::move(done));
  }

  // A slow webhook in one namespace then holds up no other.
  void ForNamespace(const std::string& ns, std::function<kube::Request()> make, kube::Dispatcher::Done done) {
    dispatcher_.Submit(api::KeyOf(ns, ""), std::move(make), std::move(done));
  }

  // Logs the failure unless it repeats the last, and delays the job's next calls.
  void NoteFailure(const std::string& key, std::string_view action, const kube::Response& response);

 private:
  void Finish(const std::string& key, const kube::Response& response);

  kube::Dispatcher& dispatcher_;
  ClusterState& state_;
  kube::WorkQueue& queue_;
  Metrics& metrics_;
};

}  // namespace shunter::manager
