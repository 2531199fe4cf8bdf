#pragma once

#include <map>
#include <string>

#include "lifecycle/step.h"

namespace shunter::engine {

// Hears what happens within a tick, for metrics, logs and tests. It must not change the engine.
class Observer {
 public:
  using Devices = std::map<placement::Flavor, int64_t>;

  virtual ~Observer() = default;
  virtual void OnPass(Instant::duration /*waited*/) {}
  virtual void OnGrant(const placement::Grant& /*grant*/) {}
  // Only for a decision that is carried out.
  virtual void OnDecision(const api::TrainJob& /*job*/, const lifecycle::Decision& /*decision*/) {}
  // One job of the namespace holds the devices from now on, or with -1 no longer.
  virtual void OnDevices(const std::string& /*ns*/, api::Tier /*tier*/, const Devices& /*devices*/, int /*sign*/) {}
  virtual void OnUnreadable(const std::string& /*job*/, const api::FieldError& /*error*/) {}
  // The job backs off, and then creates its objects again.
  virtual void OnRefused(const std::string& /*job*/, const lifecycle::CreateRefusal& /*refusal*/) {}
};

}  // namespace shunter::engine
