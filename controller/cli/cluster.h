#pragma once

#include <memory>
#include <nlohmann/json.hpp>

#include "cli/commands.h"
#include "kube/client.h"
#include "manager/config.h"
#include "manager/report/report.h"

namespace shunter::cli {

Result<kube::Connection> Connect(const Flags& flags, bool as_operator = false);

// A job's name from what a user may write, such as kubectl's "trainjob.trainer.kubeflow.org/llama".
std::string JobNameIn(const std::string& word);
// The way back.
std::string QualifiedName(std::string_view job);

// A command's way to the cluster, as its user and in their namespace.
class Cluster {
 public:
  static Result<std::unique_ptr<Cluster>> Open(const Flags& flags);
  explicit Cluster(const kube::Connection& connection)
      : client(connection, {.log_outages = false}), ns(connection.default_namespace) {}

  // Nothing if there is none, or the user may not read it.
  std::optional<manager::SchedulerReport> ReadReport();
  Result<nlohmann::json> ReadJob(const std::string& name);
  // Those that the flags name or select. There is at least one.
  Result<std::vector<api::TrainJob>> ReadJobs(const Flags& flags);
  // Nothing, and soon, when the cluster does not answer.
  std::vector<std::string> JobNames();

  kube::Client client;
  const std::string ns;
};

// That of --config, else the one that the operator has published, else the defaults.
Result<manager::Config> ConfigFor(const Flags& flags, const std::optional<manager::SchedulerReport>& report);

std::string NoSuchJob(const std::string& ns, const std::string& name, const std::vector<std::string>& names);

}  // namespace shunter::cli
