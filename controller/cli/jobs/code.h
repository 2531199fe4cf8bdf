// `--code`: a small folder that goes with a job, in a ConfigMap.
#pragma once

#include <string>
#include <vector>

#include "api/pod.h"
#include "base/result.h"

namespace shunter::cli {

struct Code {
  api::ConfigMap config_map;  // Its name follows from its content, so jobs with the same code share it.
  std::vector<api::KeyFile> files;
  std::vector<std::string> warnings;
};

// Without what git ignores, whether or not the folder is in a repository.
Result<Code> ReadCode(const std::string& folder);

}  // namespace shunter::cli
