#include "devices/dra/inventory.h"

#include <algorithm>

#include "base/text.h"
#include "devices/names.h"

namespace shunter::devices {
namespace {

// The slices of a pool's highest generation.
struct DevicePool {
  std::vector<const api::ResourceSlice*> slices;
  bool complete = false;

  const api::Resources* FindCounters(const std::string& set) const {
    for (const api::ResourceSlice* slice : slices) {
      if (slice->counter_sets.contains(set) && !slice->counter_sets.at(set).empty())
        return &slice->counter_sets.at(set);
    }
    return nullptr;
  }
};

std::map<std::string_view, DevicePool> PoolsOf(std::span<const SlicePtr> slices) {
  std::map<std::string_view, DevicePool> pools;
  for (const SlicePtr& slice : slices) {
    DevicePool& pool = pools[slice->pool];
    if (!pool.slices.empty() && pool.slices[0]->generation > slice->generation) continue;
    if (!pool.slices.empty() && pool.slices[0]->generation < slice->generation) pool.slices.clear();
    pool.slices.push_back(slice.get());
    pool.complete = std::ssize(pool.slices) >= slice->slice_count;
  }
  return pools;
}

void AddDevice(const api::SliceDevice& device, const DevicePool& pool, const ClaimHolder* holder,
               Inventory& inventory) {
  const std::string resource = ResourceOf(*device.traits);
  if (resource.empty()) return;
  auto kind = std::ranges::find(inventory.kinds, resource, &Inventory::Kind::resource);
  if (kind == inventory.kinds.end()) kind = inventory.kinds.insert(kind, {resource, device.traits});
  // A node has one model under each name. Shunter's claims name it, so they never get another.
  if (api::ValueOf(kind->traits->attributes, "productName") != api::ValueOf(device.traits->attributes, "productName"))
    return;
  if (holder != nullptr) inventory.use[*holder].Add(resource, 1);
  if (device.counter_set.empty()) {
    ++kind->capacity;
    kind->allocatable += holder != nullptr || (pool.complete && !device.tainted) ? 1 : 0;
  } else if (const api::Resources* counters = pool.FindCounters(device.counter_set)) {
    api::SliceDevice partition = device;
    partition.tainted = device.tainted || !pool.complete;
    inventory.partitions.Add(partition, *counters, resource,
                             holder != nullptr ? std::optional(holder->job) : std::nullopt);
  }
}

}  // namespace

std::string ResourceOf(const api::DeviceTraits& device) {
  const std::string_view type = api::ValueOf(device.attributes, "type");
  if (device.driver == api::kComputeDomainDriver) return std::string(type == "channel" ? kImexChannel : "");
  if (device.driver == api::kAmdDriver) {
    const std::string profile = Lower(api::ValueOf(device.attributes, "partitionProfile"));
    if (type == "amdgpu-partition" && profile.contains("px_nps")) return api::KeyOf(kAmd, profile);
    return std::string(type == "amdgpu" ? kAmdGpu : "");
  }
  const auto profile = NormalizeProfile(api::ValueOf(device.attributes, "profile"));
  if (type == "mig" && profile) return std::string(kMigResourcePrefix) + *profile;
  return std::string(type == "gpu" ? kNvidiaGpu : "");
}

Inventory Inventory::Of(std::span<const SlicePtr> slices, std::span<const SlicePtr> vanished,
                        const ClaimedDevices& claimed) {
  auto pools = PoolsOf(slices);
  for (auto& [name, earlier] : PoolsOf(vanished)) {
    DevicePool& pool = pools[name];
    if (pool.complete) continue;
    if (!pool.slices.empty() && pool.slices[0]->generation != earlier.slices[0]->generation) pool.slices.clear();
    pool.slices.insert(pool.slices.end(), earlier.slices.begin(), earlier.slices.end());
  }
  Inventory inventory;
  for (const auto& [name, pool] : pools) {
    for (const api::ResourceSlice* slice : pool.slices) {
      for (const api::SliceDevice& device : slice->devices) {
        const auto claim = claimed.find({slice->pool, device.name});
        AddDevice(device, pool, claim == claimed.end() ? nullptr : &claim->second, inventory);
      }
    }
  }
  const api::Resources of_partitions = inventory.partitions.WhenEmpty();
  for (Kind& kind : inventory.kinds) {
    kind.allocatable += of_partitions.Get(kind.resource);
    // A profile that no GPU can take just now is still one of the node's.
    kind.capacity = std::max<int64_t>(kind.capacity + of_partitions.Get(kind.resource), 1);
  }
  return inventory;
}

}  // namespace shunter::devices
