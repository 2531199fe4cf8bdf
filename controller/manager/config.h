#pragma once

#include <string_view>
#include <vector>

#include "base/result.h"
#include "engine/settings.h"

namespace shunter::manager {

// The configuration file. docs/operator.md lists its keys.
struct Config : engine::Settings {
  // Each takes a connection and a thread, which is 150 KiB. The key sets both.
  int max_concurrent_writes = 16;
  int max_concurrent_writes_in_backlog = 32;
  // ClusterTrainingRuntimes that the operator keeps installed.
  std::vector<api::Runtime> runtimes;
  // The file as JSON, without the runtimes, whose variables are not for everyone.
  std::string public_text;
};

// Every error begins "line N: " and names the key. Empty text gives the defaults.
Result<Config> ParseConfig(std::string_view text);

}  // namespace shunter::manager
