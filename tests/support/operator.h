#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/process.h"

namespace shunter::test {

using Labels = std::map<std::string, std::string>;

struct OperatorOptions {
  std::string config;              // YAML for --config.
  std::vector<std::string> flags;  // Added to the command line.
  bool leader_elect = false;
  bool await_ready = true;
  std::string kubeconfig;  // Empty: the chart's service account.
};

// A running `shunter run`, on free ports. Killed when this object ends.
class Operator {
 public:
  explicit Operator(const OperatorOptions& options);

  void Kill();
  // SIGTERM. Returns the exit code.
  int Stop();
  void Pause();
  void Resume();
  Process& process() { return *process_; }

  std::string Log() const { return process_->err() + process_->out(); }
  // Whether a probe such as "/readyz" answers with success.
  bool Probe(const std::string& path) const;
  std::string Metrics() const;
  std::optional<double> Metric(std::string_view name, const Labels& labels = {}) const;

 private:
  void Launch(const OperatorOptions& options);
  bool LostPortRace() const;

  std::string metrics_address_;
  std::string probe_address_;
  std::unique_ptr<Process> process_;
};

// In Prometheus' text format: the sum of the series of this name that have these labels, or nothing if none does.
std::optional<double> FindMetric(std::string_view text, std::string_view name, const Labels& labels = {});

}  // namespace shunter::test
