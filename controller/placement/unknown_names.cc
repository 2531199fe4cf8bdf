#include "placement/unknown_names.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace shunter::placement {

std::optional<UnknownPool> UnknownPool::Find(const std::string& name, const FlavorInfos& flavor_infos,
                                             const Pools& pools) {
  const auto first = flavor_infos.lower_bound({name, ""});
  if (pools.contains(name) || (first != flavor_infos.end() && first->first.pool == name)) return std::nullopt;
  UnknownPool unknown{name};
  for (const auto& [flavor, flavor_info] : flavor_infos) unknown.pools.insert(flavor.pool);
  for (const auto& [other, pool] : pools) unknown.pools.insert(other);
  return unknown;
}

std::string UnknownPool::Describe() const {
  const auto likely = Nearest(name, {pools.begin(), pools.end()}, 1);
  return fmt::format(
      "there is no pool \"{}\"; {}", OneLine(name),
      likely.empty() ? "create it, or name one from `shunter pools`" : "did you mean " + likely[0] + "?");
}

AbsentDevices AbsentDevices::Of(const devices::DeviceRequest& request, const FlavorInfos& flavor_infos,
                                const std::vector<std::string>& pools) {
  AbsentDevices absent{.request = request, .in_pools = !pools.empty()};
  for (const auto& [flavor, flavor_info] : flavor_infos) {
    if (pools.empty() || std::ranges::count(pools, flavor.pool) > 0) absent.present.insert(flavor.accelerator);
  }
  return absent;
}

std::string AbsentDevices::Describe() const {
  const std::string has =
      fmt::format("{} {}", in_pools ? "the job's pools have" : "the cluster has",
                  present.empty() ? "no accelerators" : Join(std::vector(present.begin(), present.end()), ", "));
  if (!request.lookalikes || in_pools) return fmt::format("no node offers it ({})", has);
  std::vector<std::string> known = *request.lookalikes;
  known.insert(known.end(), present.begin(), present.end());
  const std::vector<std::string> likely = Nearest(request.name, known, 3);
  return fmt::format(
      "unknown accelerator type; {}correct it in spec.placement.accelerators or the annotation that stands for it ({})",
      likely.empty() ? "" : fmt::format("if you meant {}, ", Join(likely, " or ")), has);
}

}  // namespace shunter::placement
