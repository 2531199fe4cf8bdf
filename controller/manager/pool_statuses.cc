#include "manager/pool_statuses.h"

#include "api/codec/pool_codec.h"
#include "log/log.h"
#include "manager/api_resources.h"
#include "placement/cache/statuses.h"

namespace shunter::manager {
namespace {

constexpr Seconds kInterval{1};

}  // namespace

std::optional<kube::Instant> PoolStatuses::Update(Time now, kube::Instant instant, bool urgent) {
  if (books_.pools().empty() && books_.forward().promises().empty()) return std::nullopt;
  if (seen_changes_ == books_.changes() && !failed_) return std::nullopt;
  if (instant < next_update_ && !urgent) return next_update_;
  seen_changes_ = books_.changes();
  failed_ = false;
  next_update_ = instant + kInterval;

  const auto earlier = std::exchange(replaced_, {});
  const auto update = [&](const kube::Resource& resource, const auto& object, const auto& status) {
    const api::ObjectMeta& meta = object.meta;
    const bool awaited = placement::CountOf(earlier, meta.uid) == meta.resource_version;
    if (awaited || object.status != status) replaced_[meta.uid] = meta.resource_version;
    if (!awaited && object.status != status) Write(resource, meta, api::EncodeStatusUpdate(meta, status));
  };
  for (const auto& [name, promise] : books_.forward().promises()) {
    update(resource::Reservations(), promise.reservation, placement::StatusOf(promise, books_, now));
  }
  if (books_.pools().empty()) return std::nullopt;
  const auto totals = placement::TotalsBySupply(books_, now);
  for (const auto& [name, pool] : books_.pools()) {
    update(resource::Pools(), pool.object, placement::StatusOf(pool, books_, totals));
  }
  return std::nullopt;
}

void PoolStatuses::Write(const kube::Resource& resource, const api::ObjectMeta& meta, std::string body) {
  const kube::Request request{
      .method = "PUT", .path = resource.ObjectPath("", meta.name, "status"), .body = std::move(body)};
  calls_.ForCluster([request] { return kube::Request(request); },
                    [this, uid = meta.uid, name = meta.name](const kube::Response& response) {
                      if (response.ok() || response.IsNotFound()) return;
                      replaced_.erase(uid);
                      failed_ = true;
                      // A conflict is routine. It is still retried, since admission may give one with no newer version.
                      if (response.IsConflict() || response.IsUnreachable() ||
                          std::exchange(last_error_, response.message) == response.message)
                        return;
                      log::Warn("cannot write the status of a pool or reservation; trying again",
                                {{"name", name}, {"error", response.message}});
                    });
}

}  // namespace shunter::manager
