#include "manager/reconciler.h"

#include <utility>

#include "api/codec/codec.h"
#include "kube/json.h"
#include "log/log.h"
#include "manager/api_resources.h"
#include "manager/calls/requests.h"

namespace shunter::manager {

namespace {

// For a cluster-scoped object. One that has no resource version is new.
kube::Request StoreRequest(const kube::Resource& kind, const api::ObjectMeta& meta, std::string body) {
  kube::Request request = CreateRequest(kind, "", std::move(body));
  if (meta.resource_version.empty()) return request;
  request.method = "PUT";
  request.path = kind.ObjectPath("", meta.name);
  return request;
}

}  // namespace

Reconciler::Reconciler(const engine::Settings& settings, kube::EventLoop& loop, kube::Dispatcher& dispatcher,
                       Metrics& metrics, const AgentChannelMaker& make_channel)
    : loop_(loop),
      metrics_(metrics),
      engine_(settings, *this),
      events_(dispatcher, "shunter"),
      calls_(dispatcher, engine_, metrics),
      agents_(engine_.cluster(), make_channel ? make_channel : DialAgents(loop, settings.timings.agent_timeout)) {
  loop.SetWakeHandler([this] { engine_.SetTime(ReadClocks()); });
}

void Reconciler::RunDue() {
  const engine::Now now = ReadClocks();
  pass_began_ = now.steady;
  for (const engine::Command& command : engine_.Tick(now)) std::visit([&](const auto& one) { Run(one); }, command);
  loop_.Cancel(timer_);
  // The loop calls RunDue() after every batch, so the timer only has to make one.
  if (const auto next = engine_.next_tick()) timer_ = loop_.After(*next - kube::Clock::now(), [] {});
}

void Reconciler::Run(const engine::Act& act) {
  executor_.Run(act);
  for (const lifecycle::AgentCall& call : act.actions.calls) agents_.Call(act.key, call);
}

void Reconciler::Run(const engine::CheckPod& check) {
  calls_.ForNamespace(
      check.job->meta.ns, [check] { return RequestFor(check); },
      [this, check](const kube::Response& response) { engine_.PodChecked(check, ResultOf(check, response)); });
}

// Even a 404 is only a failure: a server that is starting may give one, and the watch would never bring the runtime
// back.
void Reconciler::Run(const engine::ReadRuntime& read) {
  const std::string ns(api::NamespaceOf(read.key));
  kube::Request request =
      GetRequest(ns.empty() ? resource::ClusterRuntimes() : resource::Runtimes(), ns, read.key.substr(ns.size() + 1));
  request.timeout = Seconds(10);  // Every new job waits behind a read that hangs.
  calls_.ForCluster(std::move(request), [this, key = read.key](const kube::Response& response) {
    // The client itself reports an outage.
    if (!response.IsUnreachable() && !std::exchange(runtime_reads_fail_, !response.ok()) && !response.ok()) {
      log::Warn("cannot read a runtime, so a new job may miss an edit that came just before it",
                {{"runtime", key}, {"error", response.message}});
    }
    const auto object = kube::ParseObject(response.body);
    engine_.RuntimeRead(
        key, response.ok() && object ? std::make_shared<api::Runtime>(api::DecodeRuntime(*object)) : nullptr);
  });
}

void Reconciler::Run(const engine::DeleteStoredRuntime& stored) {
  const api::ObjectMeta& meta = stored.meta;
  calls_.ForCluster(DeleteRequest(resource::ConfigMaps(), {meta.ns, meta.name, meta.uid}),
                    [name = meta.Key()](const kube::Response& response) {
                      log::Debug("swept a runtime snapshot", {{"configMap", name}, {"code", response.code}});
                    });
}

void Reconciler::Run(const engine::WritePoolStatus& write) {
  const std::array kinds = {resource::Pools(), resource::Reservations(), resource::Teams()};
  kube::Request request{
      .method = "PUT",
      .path = kinds.at(write.status.index()).ObjectPath("", write.meta.name, "status"),
      .body =
          std::visit([&](const auto& status) { return api::EncodeStatusUpdate(write.meta, status); }, write.status)};
  calls_.ForCluster(std::move(request), [this, meta = write.meta](const kube::Response& response) {
    if (response.ok() || response.IsNotFound()) return;
    // A conflict is routine. It is still retried, since admission may give one with no newer version.
    engine_.PoolStatusFailed(meta.uid);
    if (response.IsConflict() || response.IsUnreachable()) return;
    if (std::exchange(pool_status_error_, response.message) == response.message) return;
    log::Warn("cannot write the status of a pool, reservation or Team; trying again",
              {{"name", meta.name}, {"error", response.message}});
  });
}

void Reconciler::Run(const engine::WriteUsage& write) {
  calls_.ForCluster(
      StoreRequest(resource::Usages(), write.usage.meta, api::Encode(write.usage)),
      [this](const kube::Response& response) {
        const auto object = kube::ParseObject(response.body);
        engine_.UsageWritten(response.ok() && object ? std::optional(api::DecodeMeta(*object)) : std::nullopt);
        if (response.ok() || response.code == 409 || response.IsUnreachable()) return;
        if (std::exchange(usage_error_, response.message) == response.message) return;
        log::Warn("cannot store the teams' use; trying again", {{"error", response.message}});
      });
}

void Reconciler::Run(const engine::WriteNodeFault& write) {
  const api::ObjectMeta& meta = write.fault.meta;
  const bool deletes = write.fault.status.faults.empty();
  kube::Request request = deletes
                              ? DeleteRequest(resource::NodeFaults(), {"", meta.name, meta.uid, meta.resource_version})
                              : StoreRequest(resource::NodeFaults(), meta, api::Encode(write.fault));
  calls_.ForCluster(std::move(request), [this, node = meta.name, deletes](const kube::Response& response) {
    if (deletes && (response.ok() || response.IsNotFound())) return engine_.NodeFaultWritten(node, api::NodeFault());
    const auto object = kube::ParseObject(response.body);
    engine_.NodeFaultWritten(node,
                             response.ok() && object ? std::optional(api::DecodeNodeFault(*object)) : std::nullopt);
    if (response.ok() || response.code == 409 || response.IsUnreachable()) return;
    if (std::exchange(fault_error_, response.message) == response.message) return;
    log::Warn("cannot store a node's fault; trying again", {{"node", node}, {"error", response.message}});
  });
}

void Reconciler::OnPass(Instant::duration waited) {
  const Instant now = kube::Clock::now();
  metrics_.ObservePass(waited, now - std::exchange(pass_began_, now));
}

void Reconciler::OnDevices(const std::string& ns, api::Tier tier, const Devices& devices, int sign) {
  metrics_.MeterDevices(ns, tier, devices, sign);
}

void Reconciler::OnUnreadable(const std::string& job, const api::FieldError& error) {
  log::Error("leaving a job alone", {{"job", job}, {"error", error.ToString()}});
}

void Reconciler::OnRefused(const std::string& job, const lifecycle::CreateRefusal& refusal) {
  calls_.LogFailure(job, "create the job's objects", {.code = 403, .message = refusal.message});
}

}  // namespace shunter::manager
