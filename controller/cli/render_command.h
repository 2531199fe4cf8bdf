#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "cli/files.h"
#include "devices/catalogue.h"
#include "render/workload.h"

namespace shunter::cli {

struct RenderOptions {
  int choice = 0;
  bool json = false;
  std::string default_namespace = "default";
  std::string agent_image{render::kDefaultAgentImage};
};

struct Rendered {
  std::string output;
  std::vector<std::string> warnings;
};

// Checks every job and runtime in the files, and gives each job's Service and pods. No I/O.
Result<Rendered> RenderFiles(const std::vector<InputFile>& files, const RenderOptions& options,
                             const devices::Catalogue& catalogue);

}  // namespace shunter::cli
