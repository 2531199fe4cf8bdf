#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "base/result.h"
#include "kube/connection/connection.h"

namespace shunter::kube {

// The connection that `context_name`, or else the current one, describes. Across the files the first definition of a
// name wins. Its proxy is only the one that the files name. An error names the file at fault.
Result<Connection> ReadKubeconfig(const std::vector<std::filesystem::path>& files, const std::string& context_name);

}  // namespace shunter::kube
