#pragma once

#include <string>

#include "engine/engine.h"
#include "kube/dispatcher.h"
#include "kube/event_loop.h"
#include "manager/agents/agents.h"
#include "manager/calls/executor.h"
#include "manager/metrics.h"

namespace shunter::manager {

inline engine::Now ReadClocks() { return {kube::WallTime(), kube::Clock::now()}; }

// Drives the engine against an API server: it turns commands into calls, and replies into outcomes. Use it on the loop
// thread.
class Reconciler : private engine::Observer {
 public:
  // The references must outlive it. With no `make_channel`, agents are dialled over TCP.
  Reconciler(const engine::Settings& settings, kube::EventLoop& loop, kube::Dispatcher& dispatcher, Metrics& metrics,
             const AgentChannelMaker& make_channel = {});

  engine::Engine& engine() { return engine_; }
  // One tick, and a timer for the next.
  void RunDue();

 private:
  void Run(const auto& command) { executor_.Run(command); }
  void Run(const engine::Act& act);
  void Run(const engine::CheckPod& check);
  void Run(const engine::ReadRuntime& read);
  void Run(const engine::DeleteStoredRuntime& stored);
  void Run(const engine::WritePoolStatus& write);
  void Run(const engine::WriteUsage& write);
  void Run(const engine::WriteNodeFault& write);
  void Run(const engine::LinkAgents& link) { agents_.Link(link); }

  void OnPass(Instant::duration waited) override;
  void OnDevices(const std::string& ns, api::Tier tier, const Devices& devices, int sign) override;
  void OnUnreadable(const std::string& job, const api::FieldError& error) override;
  void OnRefused(const std::string& job, const lifecycle::CreateRefusal& refusal) override;

  kube::EventLoop& loop_;
  Metrics& metrics_;
  engine::Engine engine_;
  kube::EventRecorder events_;
  Calls calls_;
  Executor executor_{calls_, engine_.cluster(), events_, metrics_};
  Agents agents_;
  kube::EventLoop::Timer timer_;
  Instant pass_began_;
  // So that a failure which repeats is logged once.
  bool runtime_reads_fail_ = false;
  std::string usage_error_;
  std::string fault_error_;
  std::string pool_status_error_;
};

}  // namespace shunter::manager
