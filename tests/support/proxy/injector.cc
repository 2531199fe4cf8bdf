#include "proxy/injector.h"

#include <utility>

namespace shunter::test {
namespace {

using faults::Kind;

// Longer than the operator takes for any step that has no timer.
constexpr Seconds kLag{2};

OperatorOptions Behind(const Proxy& proxy, OperatorOptions options) {
  options.kubeconfig = proxy.kubeconfig();
  return options;
}

}  // namespace

Injector::Injector(OperatorOptions options) : supervisor_(Behind(proxy_, std::move(options))) {
  proxy_.Intercept([this](const Call& call, const Proxy::Forward& forward) { return Meet(call, forward); });
}

// The proxy's threads use the supervisor, and an operator that is starting needs the proxy.
Injector::~Injector() {
  supervisor_.Stop();
  proxy_.Close();
}

void Injector::Arm(std::optional<faults::Fault> fault) {
  const std::scoped_lock lock(mutex_);
  fault_ = std::move(fault);
  writes_ = 0;
}

int Injector::writes() const {
  const std::scoped_lock lock(mutex_);
  return writes_;
}

bool Injector::armed() const {
  const std::scoped_lock lock(mutex_);
  return fault_.has_value();
}

kube::Response Injector::Meet(const Call& call, const Proxy::Forward& forward) {
  if (!call.IsWrite()) return forward();
  std::unique_lock lock(mutex_);
  const int write = writes_++;
  const auto fault = fault_ && fault_->write == write ? std::exchange(fault_, std::nullopt) : std::nullopt;
  lock.unlock();
  if (!fault) return forward();
  switch (fault->kind) {
    case Kind::kKillAfter:
      forward();
      [[fallthrough]];
    case Kind::kKillBefore:
      supervisor_.Kill();
      return {};
    case Kind::kLostReply:
      forward();
      return {};
    case Kind::kConflict:
      return Refusal(409, "Conflict", "the object has been modified");
    case Kind::kThrottled: {
      kube::Response refusal = Refusal(429, "TooManyRequests", "too many requests");
      refusal.retry_after = Seconds(1);
      return refusal;
    }
    case Kind::kServerError:
      return Refusal(500, "InternalError", "an injected fault");
    case Kind::kWatchLags:
      proxy_.Lag(fault->watch, kLag);
      break;
    case Kind::kWatchCut:
      proxy_.CutNextEvent(fault->watch);
      break;
    case Kind::kWatchGone:
      proxy_.ExpireAtNextEvent(fault->watch);
      break;
  }
  return forward();
}

}  // namespace shunter::test
