#include "manager/watches.h"

#include <algorithm>
#include <utility>

#include "log/log.h"
#include "manager/kinds.h"

namespace shunter::manager {

template <typename Decode>
std::function<bool()> Watches::Start(const WatchedKind& kind, Decode decode) {
  using T = Decoded<Decode>;
  const auto on_change = [this](const auto& before, const auto& after, const auto& last) {
    engine_.Apply(engine::Update<T>{before, after, last});
    if constexpr (std::same_as<T, api::AcceleratorPool>) {
      if (after && after->spec.autoscaling) WatchAutoscalers();
    }
  };
  auto on_failure = [name = kind.source.resource.Name(), said = std::string()](const kube::Response& response) mutable {
    // The client itself reports an outage.
    if (response.IsUnreachable() || std::exchange(said, response.message) == response.message) return;
    log::Error("cannot list; trying again", {{"resource", name}, {"error", response.message}});
  };
  const auto cache = std::make_shared<kube::Cache<T>>(
      client_, loop_, typename kube::Cache<T>::Options{kind.source, kind.key_by, decode, on_change, on_failure});
  cache->Start();
  return [cache] { return cache->synced(); };
}

Watches::Watches(kube::Client& client, kube::EventLoop& loop, engine::Engine& engine)
    : client_(client), loop_(loop), engine_(engine), job_sets_(client, loop, engine) {
  ForEachKind([this](const WatchedKind& kind, auto decode) { caches_.push_back(Start(kind, decode)); });
  if (engine.cluster().cache.scaling().discovered_pools) WatchAutoscalers();
}

bool Watches::synced() const {
  return job_sets_.synced() && std::ranges::all_of(caches_, [](const auto& synced) { return synced(); });
}

void Watches::WatchAutoscalers() {
  // A field selector cannot say "or", so it names the busy sources that are no autoscalers.
  const kube::Selector others{.fields = "source!=kubelet,source!=default-scheduler,source!=shunter"};
  if (!scale_events_)
    scale_events_ = Start({{.resource = resource::Events(), .selector = others}}, api::DecodeScaleEvent);
}

}  // namespace shunter::manager
