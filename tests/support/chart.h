#pragma once

#include <string>
#include <vector>

#include "support/api.h"

namespace shunter::test {

// The objects of one file in the chart's templates/. `values` is YAML.
std::vector<Value> RenderChart(const std::string& file, const std::string& values = "");

// The chart's service account with the chart's roles, so that a permission which they lack fails a test.
class OperatorAccount {
 public:
  // Creates it on first use. It outlasts every test.
  static OperatorAccount& Get();

  // Holds the account's token and names no namespace.
  const std::string& kubeconfig() const { return kubeconfig_; }
  // Lets it hold the Lease in this namespace. It always may in "default".
  void GrantLease(const std::string& ns);

 private:
  OperatorAccount();

  Value Create(const std::string& path, const std::string& yaml);
  void AwaitPermission(const std::string& attributes);

  Api api_;
  std::vector<Value> lease_objects_;
  std::string kubeconfig_;
};

}  // namespace shunter::test
