// `shunter nodes forgive`.

#include <fmt/core.h>

#include <iostream>

#include "base/text.h"
#include "cli/cluster.h"
#include "cli/commands.h"
#include "manager/api_resources.h"

namespace shunter::cli {

Result<std::string> ForgiveCommand(const Flags& flags) {
  const auto cluster = Cluster::Open(flags);
  if (!cluster) return Error(cluster.error());
  std::vector<std::string> failures;
  for (const std::string& word : flags.nodes) {
    const std::string node = word.starts_with("node/") ? word.substr(word.find('/') + 1) : word;
    // Without a name, the call would delete them all.
    if (node.find_first_not_of('.') == std::string::npos) return Error("NODE is empty; name one from `shunter nodes`");
    const kube::Response response =
        (*cluster)->client.Call({.method = "DELETE", .path = manager::resource::NodeFaults().ObjectPath("", node)});
    if (response.ok()) {
      std::cout << fmt::format("node/{} forgiven\n", node);
    } else if (response.IsNotFound()) {
      failures.push_back(
          fmt::format("no fault of a node \"{}\" is remembered; `kubectl get nodefaults` lists those that are", node));
    } else {
      failures.push_back(fmt::format("{} was not forgiven: {}", node, response.message));
    }
  }
  if (!failures.empty()) return Error(Join(failures, "; "));
  return "";
}

}  // namespace shunter::cli
