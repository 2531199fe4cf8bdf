#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "kube/connection/connection.h"

// Each subcommand, from its flags to what it prints on standard output.
namespace shunter::cli {

struct Flags {
  // kubectl's.
  kube::ConnectionOptions connection;
  std::string ns;
  std::string output;

  std::string config;

  // run
  bool leader_elect = true;
  std::string metrics_address = ":8080";
  std::string health_address = ":8081";
  std::string log_level = "info";
  std::string log_format = "text";

  std::vector<std::string> files;  // render and simulate
  int choice = 0;                  // render

  // queue
  bool all_namespaces = false;
  bool with_finished = false;

  // simulate
  std::string jobs_file;
  std::string nodes_file;
  std::string faults_file;
  std::string plot_file;
  std::string checkpoint_interval = "1h";

  std::string job;    // explain
  std::string shell;  // completion
};

Result<std::string> RunCommand(const Flags& flags);
Result<std::string> RenderCommand(const Flags& flags);
Result<std::string> ExplainCommand(const Flags& flags);
Result<std::string> PoolsCommand(const Flags& flags);
Result<std::string> TeamsCommand(const Flags& flags);
Result<std::string> QueueCommand(const Flags& flags);
Result<std::string> SimulateCommand(const Flags& flags);

// For "bash", "zsh" or "fish". The script asks `shunter __complete` for candidates.
std::string_view CompletionScript(std::string_view shell);

// For completion: gives nothing, and soon, when the cluster does not answer.
std::vector<std::string> ListJobNames(const Flags& flags);

}  // namespace shunter::cli
