#pragma once

#include <mutex>
#include <optional>

#include "faults/fault.h"
#include "proxy/proxy.h"
#include "proxy/supervisor.h"

namespace shunter::test {

// An operator behind a proxy, and the faults that strike at its writes. Thread-safe.
class Injector {
 public:
  explicit Injector(OperatorOptions options);
  ~Injector();

  // Counts the writes from 0 again, and replaces the fault that has yet to strike.
  void Arm(std::optional<faults::Fault> fault);
  // Since then.
  int writes() const;
  bool armed() const;

  Proxy& proxy() { return proxy_; }
  Supervisor& supervisor() { return supervisor_; }

 private:
  kube::Response Meet(const Call& call, const Proxy::Forward& forward);

  mutable std::mutex mutex_;  // Guards the next two.
  std::optional<faults::Fault> fault_;
  int writes_ = 0;

  Proxy proxy_;
  Supervisor supervisor_;
};

}  // namespace shunter::test
