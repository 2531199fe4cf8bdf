#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "support/api.h"

namespace shunter::test {

// Makes the calls of Kubeflow's Python SDK 0.5, in its order, and reads the answers by its rules. Where the SDK would
// raise an exception, the test fails.
class SdkClient {
 public:
  struct Runtime {
    std::string kind;
    std::string framework;
    int64_t num_nodes = 1;
    bool mpi = false;
  };
  struct Step {
    std::string status;
    std::string device;
    std::string device_count;
    std::string pod;
  };
  struct Job {
    std::string status;
    std::map<std::string, Step> steps;
  };

  // Like the SDK's, it first reads the public ConfigMap.
  SdkClient(const kube::Connection& connection, std::string ns);

  const std::string& trainer_version() const { return trainer_version_; }

  std::map<std::string, Runtime> ListRuntimes();
  Runtime GetRuntime(const std::string& name);
  // `spec` and `metadata` are the members of a YAML flow map.
  void Train(const std::string& name, const std::string& runtime, const std::string& spec,
             const std::string& metadata = "");
  Job GetJob(const std::string& name);
  std::map<std::string, Job> ListJobs();
  // The request for a step's log. Nothing where the SDK would give an empty log.
  std::optional<kube::Request> LogRequest(const std::string& job, const std::string& step);
  // "reason: message", oldest first.
  std::vector<std::string> GetJobEvents(const std::string& name);
  void DeleteJob(const std::string& name);

  kube::Client& client() { return client_; }

 private:
  Value Read(const kube::Request& request);
  Job Describe(const Value& job);

  kube::Client client_;
  const std::string ns_;
  std::string trainer_version_;
};

}  // namespace shunter::test
