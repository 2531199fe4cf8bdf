// The commands and their flags.
#pragma once

#include <CLI/CLI.hpp>
#include <functional>
#include <map>

#include "cli/commands.h"

namespace shunter::cli {

using Words = std::vector<std::string>;

class Syntax {
 public:
  explicit Syntax(const std::string& program);

 protected:
  using Action = std::function<Result<std::string>(const Flags&)>;

  Flags flags_;
  CLI::App app_;
  std::map<std::string, Action> actions_;
  std::map<const CLI::Option*, Words> values_;  // For completion.

 private:
  // syntax.cc
  // `example` is what follows the command's name.
  CLI::App& AddCommand(const std::string& name, const std::string& description, const std::string& example,
                       Action action);
  // One that uses a cluster.
  CLI::App& AddClient(const std::string& name, const std::string& description, const std::string& example,
                      Action action);
  CLI::App& AddReport(const std::string& name, const std::string& description, const std::string& example,
                      Action action, const Words& formats = {"json", "yaml"});
  CLI::Option* OneOf(CLI::Option* option, const Words& values);
  void AddKubectlFlags(CLI::App& command, const std::string& namespace_help);
  void AddConfigFlag(CLI::App& command);
  void AddReports();
  void AddRun();
  void AddRender();
  void AddConvert();
  void AddSimulate();

  // job_syntax.cc
  void AddJobCommands();
  void AddJobFlags(CLI::App& command);
  void AddLogs();
  CLI::App& AddControl(const std::string& name, const std::string& description, const std::string& example,
                       Action action);
};

}  // namespace shunter::cli
