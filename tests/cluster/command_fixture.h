#pragma once

#include <string>
#include <vector>

#include "submission.h"

namespace shunter::test {

// For tests that run the command line against the cluster.
class CommandFixture : public SubmissionTest {
 protected:
  Output Shunter(std::vector<std::string> arguments, const std::string& kubeconfig = control_plane().kubeconfig()) {
    arguments.insert(arguments.begin(), {SHUNTER_BINARY, "--kubeconfig", kubeconfig, "-n", ns()});
    return RunCommand(arguments);
  }

  Value Json(std::vector<std::string> arguments, const std::string& kubeconfig = control_plane().kubeconfig()) {
    arguments.insert(arguments.end(), {"-o", "json"});
    const Output output = Shunter(std::move(arguments), kubeconfig);
    if (output.code != 0) Fail(output.err);
    return ParseYaml(output.out).at(0);
  }
};

}  // namespace shunter::test
