#include "support/operator.h"

#include <algorithm>
#include <csignal>

#include "base/text.h"
#include "support/control_plane.h"
#include "support/wait.h"

namespace shunter::test {
namespace {

constexpr int kLaunchAttempts = 3;

Output Fetch(const std::string& address, const std::string& path) {
  return RunCommand({"curl", "-fsS", "--noproxy", "*", "--max-time", "10", "http://" + address + path});
}

bool HasLabels(std::string_view series, const Labels& labels) {
  return std::ranges::all_of(labels, [&](const auto& label) {
    const std::string pair = label.first + "=\"" + label.second + "\"";
    return series.contains("{" + pair) || series.contains("," + pair);
  });
}

}  // namespace

Operator::Operator(const OperatorOptions& options) {
  for (int attempt = 1;; ++attempt) {
    Launch(options);
    if (!options.await_ready) return;
    const bool settled = WaitFor([this] { return !process_->Running() || Probe("/readyz"); });
    if (settled && process_->Running()) return;
    if (!settled || !LostPortRace() || attempt == kLaunchAttempts) Fail("the operator did not turn ready:\n" + Log());
  }
}

void Operator::Launch(const OperatorOptions& options) {
  const std::vector<int> ports = FreePorts(2);
  metrics_address_ = "127.0.0.1:" + std::to_string(ports[0]);
  probe_address_ = "127.0.0.1:" + std::to_string(ports[1]);
  std::vector<std::string> command = {SHUNTER_BINARY,
                                      "run",
                                      "--kubeconfig",
                                      options.kubeconfig,
                                      options.leader_elect ? "--leader-elect=true" : "--leader-elect=false",
                                      "--metrics-bind-address=" + metrics_address_,
                                      "--health-probe-bind-address=" + probe_address_};
  if (!options.config.empty())
    command.insert(command.end(), {"--config", ControlPlane::Get().WriteFile(options.config)});
  command.insert(command.end(), options.flags.begin(), options.flags.end());
  process_ = std::make_unique<Process>(command);
}

// An operator that cannot listen exits and names the address.
bool Operator::LostPortRace() const { return Log().contains(metrics_address_) || Log().contains(probe_address_); }

void Operator::Kill() {
  process_->Signal(SIGKILL);
  process_->Wait();
}

int Operator::Stop() {
  process_->Signal(SIGTERM);
  Resume();
  return process_->Wait();
}

void Operator::Pause() { process_->Signal(SIGSTOP); }

void Operator::Resume() { process_->Signal(SIGCONT); }

bool Operator::Probe(const std::string& path) const { return Fetch(probe_address_, path).code == 0; }

std::string Operator::Metrics() const {
  const Output output = Fetch(metrics_address_, "/metrics");
  if (output.code != 0) Fail("cannot read the metrics: " + output.err);
  return output.out;
}

std::optional<double> Operator::Metric(std::string_view name, const Labels& labels) const {
  return FindMetric(Metrics(), name, labels);
}

std::optional<double> FindMetric(std::string_view text, std::string_view name, const Labels& labels) {
  std::optional<double> sum;
  for (const std::string_view line : Split(text, '\n')) {
    if (line.substr(0, line.find_first_of("{ ")) != name || !HasLabels(line, labels)) continue;
    sum = sum.value_or(0) + std::stod(std::string(line.substr(line.rfind(' '))));
  }
  return sum;
}

}  // namespace shunter::test
