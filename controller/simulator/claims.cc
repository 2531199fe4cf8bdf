// The scheduler's allocation of devices to claims: the first that fit, in the order of the slices.
#include "devices/dra/selector.h"
#include "simulator/simulator.h"

namespace shunter::simulator {

std::optional<api::ResourceClaim> Simulator::Allocate(const api::Worker& pod, const std::string& node) const {
  const render::Seat& seat = SeatOf(pod);
  api::ResourceClaim claim{api::KeyOf(pod.ns, pod.uid), pod.uid};
  std::set<std::pair<std::string, std::string>> taken;
  for (const auto& [key, other] : store_.resource_claims) taken.insert(other.devices.begin(), other.devices.end());
  std::vector<std::pair<const api::ResourceSlice*, const api::SliceDevice*>> listed;
  std::map<std::string, api::Resources> counters;
  for (const auto& [name, slice] : store_.slices) {
    if (slice.node != node) continue;
    for (const auto& [set, amounts] : slice.counter_sets) counters[set].Add(amounts);
    for (const api::SliceDevice& device : slice.devices) {
      if (taken.contains({slice.pool, device.name})) {
        counters[device.counter_set].Add(device.counters, -1);
      } else if (!device.tainted) {
        listed.emplace_back(&slice, &device);
      }
    }
  }
  // With no GPUs, on any.
  const auto take = [&](std::string_view resource, std::span<const std::string> gpus) {
    auto left = counters;
    auto devices = claim.devices;
    int64_t wanted = pod.requests.Get(resource);
    for (const auto& [slice, device] : listed) {
      api::Resources& set = left[device->counter_set];
      const auto fits = [&](const auto& need) { return set.Get(need.name) >= need.amount; };
      if (wanted == 0 || devices::ResourceOf(*device->traits) != resource ||
          !std::ranges::all_of(device->counters, fits) ||
          (!gpus.empty() && std::ranges::count(gpus, device->parent_uuid) == 0))
        continue;
      set.Add(device->counters, -1);
      devices.emplace_back(slice->pool, device->name);
      --wanted;
    }
    if (wanted == 0) claim.devices = std::move(devices);
    return wanted == 0;
  };
  if (seat.imex && !take(devices::kImexChannel, {})) return std::nullopt;
  if (!seat.access->claim) return claim;
  const std::span preferred(seat.access->claim->preferred_gpus);
  for (size_t count = 1; count <= preferred.size(); ++count) {
    if (take(seat.access->resource, preferred.first(count))) return claim;
  }
  return take(seat.access->resource, {}) ? std::optional(claim) : std::nullopt;
}

void Simulator::FreeClaims() {
  for (const std::string& key : std::exchange(ended_claims_, {})) Erase(store_.resource_claims, key);
}

}  // namespace shunter::simulator
