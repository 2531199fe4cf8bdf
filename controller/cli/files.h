#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "manager/config.h"

namespace shunter::cli {

struct InputFile {
  std::string name;
  std::string text;
};

// "-" is standard input. It stops reading just past yaml::kMaxInputBytes.
Result<InputFile> ReadFile(const std::string& path);

// Each path is a file, a folder of YAML and JSON files, or "-" for standard input.
Result<std::vector<InputFile>> ReadInputs(const std::vector<std::string>& paths);

// An empty path gives the defaults.
Result<manager::Config> LoadConfig(const std::string& path);

}  // namespace shunter::cli
