#pragma once

#include <string>

#include "base/result.h"
#include "kube/connection/connection.h"
#include "manager/config.h"

namespace shunter::manager {

struct OperatorOptions {
  kube::Connection connection;
  Config config;
  bool leader_elect = true;
  // "0" turns a server off.
  std::string metrics_address;
  std::string health_address;
};

// Runs the operator until SIGTERM or SIGINT. Call it before the process has any other thread.
Result<void> RunOperator(const OperatorOptions& options);

}  // namespace shunter::manager
