#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "devices/request.h"
#include "placement/reservations/timeline.h"
#include "placement/unknown_names.h"

namespace shunter::placement {
namespace {

bool IsMeant(const api::ReservationSpec& spec, const devices::Offer& offer, const devices::Catalogue& catalogue) {
  if (spec.accelerator.empty() && spec.mig.empty()) {
    return offer.kind == devices::DeviceKind::kWholeGpu || offer.kind == devices::DeviceKind::kOther;
  }
  if (const devices::TpuModel* tpu = catalogue.FindTpu(spec.accelerator)) return offer.model == tpu->name;
  const auto request = devices::RequestForChoice({.type = spec.accelerator, .mig = spec.mig}, 1, catalogue);
  return request && IsRequested(*request, offer);
}

}  // namespace

std::expected<Flavor, Unresolved> ReservedFlavor(const api::AcceleratorReservation& reservation,
                                                 const std::string& so_far, const FlavorInfos& flavor_infos,
                                                 const Pools& pools, const devices::Catalogue& catalogue) {
  const api::ReservationSpec& spec = reservation.spec;
  if (reservation.error) return std::unexpected(Unresolved{"InvalidSpec", reservation.error->ToString()});
  if (spec.maintenance) return Flavor();
  if (const auto unknown = UnknownPool::Find(spec.pool, flavor_infos, pools)) {
    return std::unexpected(Unresolved{"UnknownPool", "spec.pool: " + unknown->Describe(), /*transient=*/true});
  }
  if (const auto pool = pools.find(spec.pool); pool != pools.end() && !pool->second.Admits(api::Tier::kGuaranteed)) {
    return std::unexpected(Unresolved{
        "TierNotAllowed",
        fmt::format("spec.pool: {} takes only Spot jobs, which use no reservation; add Guaranteed to its tiers",
                    spec.pool)});
  }
  const auto profile = devices::NormalizeProfile(spec.mig);
  const std::string exact = devices::NormalizeModel(spec.accelerator) + (profile ? "-mig-" + *profile : spec.mig);
  std::vector<std::string> offered;
  std::vector<std::string> meant;
  for (auto entry = flavor_infos.lower_bound({spec.pool, ""});
       entry != flavor_infos.end() && entry->first.pool == spec.pool; ++entry) {
    const auto& [flavor, flavor_info] = *entry;
    if (flavor.accelerator == exact) return flavor;
    offered.push_back(flavor.accelerator);
    if (IsMeant(spec, flavor_info.sample, catalogue)) meant.push_back(flavor.accelerator);
  }
  if (std::ranges::find(meant, so_far) != meant.end()) return Flavor{spec.pool, so_far};
  if (meant.size() == 1) return Flavor{spec.pool, meant.front()};
  if (offered.size() == 1 && exact.empty()) return Flavor{spec.pool, offered.front()};
  const bool absent = meant.empty() && !spec.accelerator.empty();
  return std::unexpected(Unresolved{
      "UnknownAccelerator",
      offered.empty()
          ? fmt::format("no node of the pool {} offers an accelerator; check its nodeSelector and device plugin, or "
                        "name another pool",
                        spec.pool)
          : fmt::format("spec.{}: the pool {} has {}{}; name {}one of those", spec.mig.empty() ? "accelerator" : "mig",
                        spec.pool, absent ? fmt::format("no {}, only ", OneLine(exact)) : "", Join(offered, ", "),
                        spec.mig.empty() ? "" : "the MIG profile of "),
      /*transient=*/true});
}

}  // namespace shunter::placement
