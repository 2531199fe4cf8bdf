// What a node's ResourceSlices offer. Devices are counted under the names that a device plugin would give them, so the
// rest of placement need not know where they come from.
#pragma once

#include <span>

#include "devices/dra/partitions.h"

namespace shunter::devices {

// A node's IMEX channel, which a pod needs for NVLink to other nodes.
inline constexpr std::string_view kImexChannel = "compute-domain.nvidia.com/channel";
inline constexpr std::string_view kCliqueLabel = "nvidia.com/gpu.clique";

// Who has a device: one of Shunter's jobs, or else someone in a namespace.
struct ClaimHolder {
  std::string ns;
  std::string job;  // "namespace/name"

  auto operator<=>(const ClaimHolder&) const = default;
};

// By the device's pool and name.
using ClaimedDevices = std::map<std::pair<std::string, std::string>, ClaimHolder>;
using SlicePtr = std::shared_ptr<const api::ResourceSlice>;

struct Inventory {
  struct Kind {
    std::string resource;
    std::shared_ptr<const api::DeviceTraits> traits;
    int64_t capacity = 0;
    int64_t allocatable = 0;  // Without the idle devices that are tainted, or in a pool that is not complete.

    bool operator==(const Kind& other) const {
      return std::tie(resource, *traits, capacity, allocatable) ==
             std::tie(other.resource, *other.traits, other.capacity, other.allocatable);
    }
  };

  std::vector<Kind> kinds;
  Partitions partitions;
  std::map<ClaimHolder, api::Resources> use;

  // `vanished` are slices that have gone, as when a kubelet restarts. Their devices are known, and nobody new gets one.
  static Inventory Of(std::span<const SlicePtr> slices, std::span<const SlicePtr> vanished = {},
                      const ClaimedDevices& claimed = {});
};

// Empty for a device that Shunter does not count.
std::string ResourceOf(const api::DeviceTraits& device);

}  // namespace shunter::devices
