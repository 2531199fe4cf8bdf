// Dynamic Resource Allocation: the objects of resource.k8s.io/v1, as far as placement reads them.
#pragma once

#include <array>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "api/meta.h"
#include "api/resources.h"

namespace shunter::api {

inline constexpr std::string_view kDraApiVersion = "resource.k8s.io/v1";
inline constexpr std::string_view kNvidiaDriver = "gpu.nvidia.com";
inline constexpr std::string_view kAmdDriver = "gpu.amd.com";
inline constexpr std::string_view kComputeDomainDriver = "compute-domain.nvidia.com";

// The attributes and capacities that are kept. The others tell one device from the next, and would fill the memory.
inline constexpr auto kKeptAttributes =
    std::to_array<std::string_view>({"type", "productName", "profile", "architecture", "brand", "cudaComputeCapability",
                                     "cudaDriverVersion", "driverVersion", "family", "partitionProfile"});
inline constexpr auto kKeptCapacities =
    std::to_array<std::string_view>({"memory", "multiprocessors", "computeUnits", "simdUnits"});

// What like devices share. The names are those in the driver's own domain, without it.
struct DeviceTraits {
  std::string driver;
  StringMap attributes;
  ResourceList capacity;

  auto operator<=>(const DeviceTraits&) const = default;
};

struct SliceDevice {
  std::string name;
  std::shared_ptr<const DeviceTraits> traits;
  bool tainted = false;
  // For a partition, and for a GPU that can be partitioned.
  std::string parent_uuid;
  std::string counter_set;
  Resources counters;
};

struct ResourceSlice {
  std::string name;
  std::string node;
  std::string pool;  // "driver/pool"
  int64_t generation = 0;
  int64_t slice_count = 0;
  std::vector<SliceDevice> devices;
  std::map<std::string, Resources> counter_sets;
};

// One that has been allocated.
struct ResourceClaim {
  std::string key;                                           // "namespace/name"
  std::string pod_uid;                                       // Empty unless it was made for one pod.
  std::vector<std::pair<std::string, std::string>> devices;  // Each by its pool, as in a slice, and its name.

  bool operator==(const ResourceClaim&) const = default;
};

struct DeviceClass {
  std::string name;
  std::vector<std::string> selectors;  // In CEL.

  bool operator==(const DeviceClass&) const = default;
};

struct ClaimRequest {
  std::string name;
  std::string device_class;  // The first alternative's, if there are any.
  std::vector<std::string> selectors;
  int count = 1;        // Zero if that depends on the node.
  std::string unusual;  // A field that makes it more than a number of like devices, such as "firstAvailable".

  bool operator==(const ClaimRequest&) const = default;
};

// A user's ResourceClaimTemplate.
struct ClaimTemplate {
  std::string key;  // "namespace/name"
  std::vector<ClaimRequest> requests;

  bool operator==(const ClaimTemplate&) const = default;
};

// A ResourceClaimTemplate that Shunter creates. Its one request takes the first of the alternatives that fits.
struct OwnClaimTemplate {
  ObjectMeta meta;
  std::vector<ClaimRequest> alternatives;
};

// NVIDIA's controller makes a ResourceClaimTemplate of the same name for it.
struct ComputeDomain {
  ObjectMeta meta;
};

}  // namespace shunter::api
