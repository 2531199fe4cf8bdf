#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "kube/connection/connection.h"

// Each subcommand, from its flags to what it prints on standard output.
namespace shunter::cli {

// What `submit` sets in a job, and `rerun` changes in it. Empty text stands for a flag that was not given.
struct JobFlags {
  std::string name;
  std::string runtime;
  std::string image;
  std::string gpus;
  std::optional<std::string> nodes;
  std::string time;
  std::string tier;
  std::optional<bool> move_up;
  std::optional<bool> progress;
  std::string cpu;
  std::string memory;
  std::vector<std::string> env;
  std::vector<std::string> secrets;
  std::vector<std::string> volumes;
  std::string code;
  std::vector<std::string> after;
  std::vector<std::string> sweep;
  std::optional<int> parallel;
  std::vector<std::string> command;
};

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

  std::vector<std::string> files;  // render, convert and simulate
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
  std::string restart_cost = "5m";

  std::vector<std::string> nodes;  // nodes forgive

  // submit and rerun
  JobFlags edits;
  bool dry_run = false;

  // logs
  bool follow = false;
  std::vector<int> ranks;
  bool all_ranks = false;
  bool previous = false;

  // wait, suspend, resume and cancel
  std::vector<std::string> jobs;
  std::string selector;
  std::string timeout;

  std::string job;    // explain, logs and rerun
  std::string shell;  // completion
};

Result<std::string> RunCommand(const Flags& flags);
Result<std::string> RenderCommand(const Flags& flags);
Result<std::string> ExplainCommand(const Flags& flags);
Result<std::string> PoolsCommand(const Flags& flags);
Result<std::string> TeamsCommand(const Flags& flags);
Result<std::string> QueueCommand(const Flags& flags);
Result<std::string> NodesCommand(const Flags& flags);
Result<std::string> SimulateCommand(const Flags& flags);
Result<std::string> ConvertCommand(const Flags& flags);

// These print as they go.
Result<std::string> ForgiveCommand(const Flags& flags);
Result<std::string> SubmitCommand(const Flags& flags);
Result<std::string> RerunCommand(const Flags& flags);
Result<std::string> LogsCommand(const Flags& flags);
Result<std::string> WaitCommand(const Flags& flags);
Result<std::string> SuspendCommand(const Flags& flags);
Result<std::string> ResumeCommand(const Flags& flags);
Result<std::string> CancelCommand(const Flags& flags);

// For "bash", "zsh" or "fish". The script asks `shunter __complete` for candidates.
std::string_view CompletionScript(std::string_view shell);

// For completion: gives nothing, and soon, when the cluster does not answer.
std::vector<std::string> ListJobNames(const Flags& flags);

}  // namespace shunter::cli
