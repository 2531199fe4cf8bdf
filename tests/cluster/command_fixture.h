#pragma once

#include <string>
#include <vector>

#include "submission.h"
#include "support/chart.h"

namespace shunter::test {

// For tests that run the command line against the cluster.
class CommandFixture : public SubmissionTest {
 protected:
  Output Shunter(std::vector<std::string> arguments, const std::string& kubeconfig = control_plane().kubeconfig()) {
    arguments.insert(arguments.begin(), {SHUNTER_BINARY, "--kubeconfig", kubeconfig, "-n", ns()});
    return RunCommand(arguments);
  }

  // A kubeconfig for someone who has the role edit in this namespace, and what the chart gives everyone.
  std::string Editor() {
    // They outlast the test, since other tests have them too.
    static Api lasting(control_plane().Connect());
    for (const Value& object : RenderChart("user-roles.yaml")) Require(lasting.Apply(object, ""));
    Kubectl({"create", "rolebinding", "editor", "--clusterrole=edit", "--user=" + ns()});
    Eventually([&] { return Kubectl({"get", "trainjobs,configmaps,schedulerreports", "--as", ns()}).code == 0; });
    std::string config = Kubectl({"config", "view", "--raw"}).out;
    config.insert(config.find("client-certificate-data:"), "as: " + ns() + "\n    ");
    return control_plane().WriteFile(config);
  }

  Value Json(std::vector<std::string> arguments, const std::string& kubeconfig = control_plane().kubeconfig()) {
    arguments.insert(arguments.end(), {"-o", "json"});
    const Output output = Shunter(std::move(arguments), kubeconfig);
    if (output.code != 0) Fail(output.err);
    return ParseYaml(output.out).at(0);
  }
};

}  // namespace shunter::test
