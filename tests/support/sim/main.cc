#include <CLI/CLI.hpp>
#include <algorithm>
#include <csignal>
#include <iostream>

#include "base/result.h"
#include "base/text.h"
#include "kube/client.h"
#include "sim/kubelet.h"
#include "sim/node.h"

namespace shunter::sim {
namespace {

constexpr const char* kFooter =
    R"(Each GPU node has 8 GPUs. On a100-mig, each is cut into 3g.40gb, 2g.20gb and two 1g.10gb.
h100-dra publishes its GPUs as ResourceSlices, and h100-on-demand also every MIG profile that they can be cut into.

Pods run until they are deleted, unless:
  an image's name contains "missing"   the pod stays in ImagePullBackOff
  a container sets SIM_RUN_SECONDS     it exits 0 after that long
  the pod is annotated                 the container "node" exits:
    kubectl annotate pod NAME sim.shunter.dev/exit=1 sim.shunter.dev/message='CUDA error')";

std::vector<std::string> NodeKinds() {
  std::vector<std::string> kinds = GpuModels();
  kinds.insert(kinds.end(), {"a100-mig", "h100-dra", "h100-on-demand", "cpu"});
  return kinds;
}

Node MakeNode(const std::string& kind, int index) {
  Node node(kind + "-" + std::to_string(index));
  if (kind == "cpu") return node;
  if (kind == "h100-dra") return node.Gpus("h100").Dra();
  if (kind == "h100-on-demand") return node.Gpus("h100").MigOnDemand();
  if (kind != "a100-mig") return node.Gpus(kind);
  return node.Gpus("a100-80gb").MixedMig({{"1g.10gb", 16}, {"2g.20gb", 8}, {"3g.40gb", 8}}, 8);
}

Result<std::vector<Node>> ParseNodes(const std::vector<std::string>& groups) {
  const std::vector<std::string> kinds = NodeKinds();
  std::vector<Node> nodes;
  for (const std::string& group : groups) {
    const std::vector<std::string_view> parts = Split(group, '=');
    const int64_t count = parts.size() == 2 ? ParseInteger(parts[1]).value_or(0) : 0;
    if (count < 1 || std::ranges::find(kinds, parts[0]) == kinds.end()) {
      return Error("--nodes: \"" + group + "\" is not KIND=COUNT; the kinds are " + Join(kinds, ", "));
    }
    for (int index = 0; index < count; ++index) nodes.push_back(MakeNode(std::string(parts[0]), index));
  }
  return nodes;
}

// A node from an earlier run is kept as it is.
Result<void> Register(kube::Client& client, const Node& node) {
  std::vector<std::pair<std::string, Value>> objects = {{"/api/v1/nodes", node.Manifest()}};
  for (const Value& slice : node.slices()) objects.emplace_back("/apis/resource.k8s.io/v1/resourceslices", slice);
  if (!node.slices().empty() && node.name().ends_with("-0")) {
    for (const Value& device_class : DeviceClasses())
      objects.emplace_back("/apis/resource.k8s.io/v1/deviceclasses", device_class);
  }
  for (const auto& [path, object] : objects) {
    const kube::Response response = client.Call({.method = "POST", .path = path, .body = object.text()});
    if (!response.ok() && !response.IsAlreadyExists())
      return Error("cannot create node " + node.name() + ": " + response.message);
  }
  return {};
}

Result<void> Simulate(const std::string& kubeconfig, const std::vector<std::string>& groups) {
  // Blocked before any thread starts, so that only sigwait sees them.
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::signal(SIGPIPE, SIG_IGN);

  const Result<std::vector<Node>> nodes = ParseNodes(groups);
  if (!nodes) return Error(nodes.error());
  const Result<kube::Connection> connection = kube::LoadConnection({.kubeconfig = kubeconfig});
  if (!connection) return Error(connection.error());
  kube::Client client(*connection, {.log_outages = false});
  Kubelet kubelet(*connection);
  for (const Node& node : *nodes) {
    if (Result<void> registered = Register(client, node); !registered) return registered;
    kubelet.Adopt(node.name());
  }
  std::cout << "Simulating " << Plural(std::ssize(*nodes), "node") << '\n' << std::flush;
  int received = 0;
  sigwait(&signals, &received);
  return {};
}

}  // namespace
}  // namespace shunter::sim

int main(int argc, char** argv) {
  CLI::App app("Adds simulated nodes to a test cluster, and plays their kubelets until it is interrupted.");
  std::string kubeconfig;
  std::vector<std::string> groups;
  // There is no default, so that it cannot add nodes to a real cluster by accident.
  app.add_option("--kubeconfig", kubeconfig, "The test cluster's kubeconfig")->required();
  app.add_option("--nodes", groups, "Such as h100=2,a100-80gb=4,a100-mig=1,cpu=1")->delimiter(',')->required();
  app.footer(shunter::sim::kFooter);
  CLI11_PARSE(app, argc, argv);

  const shunter::Result<void> result = shunter::sim::Simulate(kubeconfig, groups);
  if (!result) std::cerr << "shunter-sim: " << result.error() << '\n';
  return result ? 0 : 1;
}
