#include "manager/watches.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "kube/json.h"
#include "log/log.h"
#include "manager/kinds.h"

namespace shunter::manager {
namespace {

// The stored version needs no conversion webhook, which may have gone with JobSet's controller.
std::optional<std::string> DecodeStoredVersion(const nlohmann::json& definition) {
  const nlohmann::json& status = kube::Member(definition, "status");
  const bool served = std::ranges::any_of(kube::Member(status, "conditions"), [](const nlohmann::json& condition) {
    return kube::TextMember(condition, "type") == "Established" && kube::TextMember(condition, "status") == "True";
  });
  const nlohmann::json& versions = kube::Member(status, "storedVersions");
  if (!served || versions.empty()) return std::nullopt;
  return versions.back().get<std::string>();
}

void ReportJobSetFailure(const kube::Response& response) {
  // The client itself reports an outage, and the other watch a CRD that has gone.
  if (response.IsUnreachable() || response.IsNotFound()) return;
  log::Error("cannot tell which jobs own a JobSet; trying again", {{"error", response.message}});
}

}  // namespace

template <typename Decode>
std::function<bool()> Watches::Start(const WatchedKind& kind, Decode decode) {
  using T = Decoded<Decode>;
  const auto on_change = [this](const auto& before, const auto& after, const auto& last) {
    engine_.Apply(engine::Update<T>{before, after, last});
    if constexpr (std::same_as<T, api::AcceleratorPool>) {
      if (after && after->spec.autoscaling) WatchAutoscalers();
    }
  };
  // The cache keeps trying, so it finds an API that an upgrade of the cluster brings.
  const auto absent = std::make_shared<bool>(false);
  auto on_failure = [name = kind.source.resource.Name(), optional = kind.optional, absent,
                     said = std::string()](const kube::Response& response) mutable {
    if (optional && response.IsNotFound()) {
      *absent = true;
      return;
    }
    // The client itself reports an outage.
    if (response.IsUnreachable() || std::exchange(said, response.message) == response.message) return;
    log::Error("cannot list; trying again", {{"resource", name}, {"error", response.message}});
  };
  const auto cache = std::make_shared<kube::Cache<T>>(
      client_, loop_, typename kube::Cache<T>::Options{kind.source, kind.key_by, decode, on_change, on_failure});
  cache->Start();
  return [cache, absent] { return cache->synced() || *absent; };
}

Watches::Watches(kube::Client& client, kube::EventLoop& loop, engine::Engine& engine)
    : client_(client),
      loop_(loop),
      engine_(engine),
      definition_(client, loop,
                  {.source = {.resource = resource::Definitions(),
                              .selector = {.fields = "metadata.name=" + resource::JobSets().Name()},
                              .unread = {"versions"}},
                   .decode = DecodeStoredVersion,
                   .on_change = [this](const auto& /*before*/, const auto& after,
                                       const auto& /*last*/) { FollowJobSets(after ? *after : ""); },
                   .on_failure = ReportJobSetFailure}) {
  definition_.Start();
  ForEachKind([this](const WatchedKind& kind, auto decode) { caches_.push_back(Start(kind, decode)); });
  if (engine.cluster().cache.scaling().discovered_pools) WatchAutoscalers();
}

bool Watches::synced() const {
  return definition_.synced() && (!job_sets_ || job_sets_->synced()) &&
         std::ranges::all_of(caches_, [](const auto& synced) { return synced(); });
}

void Watches::FollowJobSets(const std::string& version) {
  // Under a new version the old one is still served, and a gap between two watches would hand every job over.
  if (version.empty() != job_sets_.has_value()) return;
  if (job_sets_) {
    for (const auto& job_set : job_sets_->List()) engine_.Apply(engine::Update<engine::OwningJob>{job_set});
    return job_sets_.reset();
  }
  kube::Resource job_sets = resource::JobSets();
  job_sets.version = version;
  const auto on_change = [this](const auto& before, const auto& after, const auto& /*last*/) {
    engine_.Apply(engine::Update<engine::OwningJob>{before, after});
  };
  job_sets_.emplace(
      client_, loop_,
      kube::Cache<engine::OwningJob>::Options{.source = {.resource = std::move(job_sets), .unread = {"replicatedJobs"}},
                                              .decode = DecodeOwningJob,
                                              .on_change = on_change,
                                              .on_failure = ReportJobSetFailure});
  job_sets_->Start();
}

void Watches::WatchAutoscalers() {
  // A field selector cannot say "or", so it names the busy sources that are no autoscalers.
  const kube::Selector others{.fields = "source!=kubelet,source!=default-scheduler,source!=shunter"};
  if (!scale_events_)
    scale_events_ = Start({{.resource = resource::Events(), .selector = others}}, api::DecodeScaleEvent);
}

}  // namespace shunter::manager
