#pragma once

#include <map>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "base/result.h"
#include "base/time.h"

namespace shunter::kube {

// A kubeconfig's credential plugin.
struct ExecPlugin {
  std::string api_version;
  std::string command;
  std::vector<std::string> args;
  std::map<std::string, std::string> env;  // With KUBERNETES_EXEC_INFO.
  std::string install_hint;
};

struct ExecCredential {
  std::string token;
  std::string certificate;
  std::string key;
  std::optional<Time> expiry;
};

// Runs the plugin with no shell and no input; its stderr is ours. It is killed at `deadline` or on `stop`.
Result<ExecCredential> RunExecPlugin(const ExecPlugin& plugin, Instant deadline, const std::stop_token& stop);

}  // namespace shunter::kube
