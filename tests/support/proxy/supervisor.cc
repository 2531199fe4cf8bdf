#include "proxy/supervisor.h"

#include <utility>

#include "base/text.h"
#include "support/control_plane.h"
#include "support/wait.h"

namespace shunter::test {
namespace {

constexpr size_t kLogTailBytes = 8000;

}  // namespace

Supervisor::Supervisor(OperatorOptions options) : options_(std::move(options)) {
  // Only the test's thread may write files.
  if (!options_.config.empty()) {
    options_.flags.push_back("--config=" + ControlPlane::Get().WriteFile(std::exchange(options_.config, "")));
  }
  thread_ = std::jthread([this](const std::stop_token& stop) { Run(stop); });
  With([](Operator& /*ready*/) {});
}

void Supervisor::Run(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (failure_.empty() && changed_.wait(lock, stop, [this] { return !operator_; }) && !stop.stop_requested()) {
    try {
      operator_.emplace(options_);
    } catch (const std::exception& error) {
      failure_ = error.what();
    }
    changed_.notify_all();
  }
}

void Supervisor::Kill() {
  const std::scoped_lock lock(mutex_);
  if (!operator_) return;
  operator_->Kill();
  earlier_logs_ = std::string(Tail(earlier_logs_ + operator_->Log(), kLogTailBytes)) + "(killed)\n";
  operator_.reset();
  changed_.notify_all();
}

void Supervisor::With(const std::function<void(Operator&)>& use) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return operator_ || !failure_.empty(); });
  if (!operator_) Fail(failure_);
  if (!operator_->process().Running()) Fail("the operator has exited");
  use(*operator_);
}

std::string Supervisor::Log() {
  const std::scoped_lock lock(mutex_);
  return std::string(Tail(earlier_logs_ + (operator_ ? operator_->Log() : failure_), kLogTailBytes));
}

}  // namespace shunter::test
