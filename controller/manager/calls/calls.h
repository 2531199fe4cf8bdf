#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "engine/engine.h"
#include "kube/dispatcher.h"
#include "manager/metrics.h"

namespace shunter::manager {

using engine::ClusterState;
using engine::JobInfo;
using engine::JobSlot;

// Sends calls on behalf of jobs, each job in its own lane, and backs a job off when one fails.
class Calls {
 public:
  Calls(kube::Dispatcher& dispatcher, engine::Engine& engine, Metrics& metrics)
      : dispatcher_(dispatcher), engine_(engine), metrics_(metrics) {}

  // Neither function runs once the job is gone. The job is woken after a reply, and after a call that `make` drops.
  using Make = std::function<std::optional<kube::Request>(JobInfo&)>;
  using Done = std::function<void(JobInfo&, const kube::Response&)>;
  using Turn = kube::Dispatcher::Turn;
  void ForJob(const JobInfo& job, Make make, Done done, Turn turn = Turn::kLast);
  void ForJob(const JobInfo& job, kube::Request request, Done done, Turn turn = Turn::kLast) {
    ForJob(job, [request = std::move(request)](JobInfo& /*job*/) { return request; }, std::move(done), turn);
  }

  // For pods, which may outlive their job. `done` does not run once nothing is left under the name.
  void ForSlot(const std::string& key, kube::Request request,
               std::function<void(JobSlot&, const kube::Response&)> done);

  // For objects that jobs share.
  void ForCluster(kube::Request request, kube::Dispatcher::Done done) {
    dispatcher_.Submit("shared", [request = std::move(request)] { return request; }, std::move(done));
  }

  // A slow webhook in one namespace then holds up no other.
  void ForNamespace(const std::string& ns, std::function<kube::Request()> make, kube::Dispatcher::Done done) {
    dispatcher_.Submit(api::KeyOf(ns, ""), std::move(make), std::move(done));
  }

  // Logs the failure unless it repeats the last, and delays the job's next calls.
  void NoteFailure(const std::string& key, std::string_view action, const kube::Response& response);

  // The first half of that, for a job that has been backed off already.
  void LogFailure(const std::string& key, std::string_view action, const kube::Response& response);

 private:
  kube::Dispatcher& dispatcher_;
  engine::Engine& engine_;
  Metrics& metrics_;
};

}  // namespace shunter::manager
