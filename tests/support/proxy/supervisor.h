#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "support/operator.h"

namespace shunter::test {

// Keeps one operator running, as a Deployment does, while the test's thread waits for other things. Thread-safe.
class Supervisor {
 public:
  // Returns once the first is ready.
  explicit Supervisor(OperatorOptions options);

  // Returns once the operator is dead. Another follows.
  void Kill();
  // None follows.
  void Stop() { thread_ = {}; }
  // Calls `use` with the operator, once one is ready.
  void With(const std::function<void(Operator&)>& use);
  // The end of what they have logged.
  std::string Log();

 private:
  void Run(const std::stop_token& stop);

  OperatorOptions options_;
  std::mutex mutex_;  // Guards the rest.
  std::condition_variable_any changed_;
  std::optional<Operator> operator_;
  std::string earlier_logs_;
  std::string failure_;
  std::jthread thread_;  // A process ends with the thread that made it, so this one makes them all.
};

}  // namespace shunter::test
