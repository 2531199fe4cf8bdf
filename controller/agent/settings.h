#pragma once

#include <expected>
#include <string>
#include <vector>

namespace shunter::agent {

// What the pod tells its agent. Pure.
struct Settings {
  std::string key;
  std::string pod_uid;
  std::string address;
  std::string mode_file;
  std::string heartbeat_file;
  std::string token_file;
  std::string renumbered;
  int first_attempt = 1;
  std::vector<std::string> environment;  // As "NAME=value", without the agent's own variables.

  // The pod's own variables win over the `defaults`.
  std::vector<std::string> EnvironmentOf(int attempt, const std::vector<std::string>& defaults = {}) const;
};

std::expected<Settings, std::string> ReadSettings(std::vector<std::string> environment);

}  // namespace shunter::agent
