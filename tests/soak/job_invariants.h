#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <thread>
#include <vector>

#include "kube/client.h"
#include "kube/event_loop.h"
#include "kube/watch/cache.h"
#include "sim/value.h"

namespace shunter::test {

// Checks every stored version of every TrainJob, in the server's order: a finished job stays as it is, restarts stay
// within the limit and the crashes, and the plans fit their nodes. Thread-safe.
class JobInvariants {
 public:
  struct Report {
    std::vector<std::string> breaches;
    std::map<std::string, int> causes;  // How many attempts have ended for each.
  };

  JobInvariants(const kube::Connection& connection, int64_t gpus_per_node);
  ~JobInvariants();

  // Call it before the crash.
  void NoteCrash(const std::string& job_uid);
  Report Read();

 private:
  using JobPtr = kube::Cache<sim::Value>::Ptr;

  // On the loop's thread.
  void OnChange(const JobPtr& before, const JobPtr& after);
  void CheckStatus(const sim::Value& before, const sim::Value& job);
  void CheckPlans();

  const int64_t gpus_per_node_;
  std::map<std::string, int> crashes_;  // By UID.
  Report report_;

  kube::EventLoop loop_;
  kube::Client client_;
  kube::Cache<sim::Value> jobs_;
  std::jthread thread_;
};

}  // namespace shunter::test
