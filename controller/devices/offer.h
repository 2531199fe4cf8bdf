#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "api/cluster.h"
#include "api/dra.h"
#include "devices/catalogue.h"

namespace shunter::devices {

enum class DeviceKind : uint8_t {
  kWholeGpu,
  kMigSlice,
  kPartialGpu,  // A time-shared turn, a fraction or a partition: neither a whole GPU nor an isolated MIG slice.
  kOther,
};

// What a ResourceClaim must say to get one kind of device.
struct ClaimAccess {
  std::string device_class;
  std::string selector;                     // In CEL.
  std::vector<std::string> preferred_gpus;  // The UUIDs of those to take partitions from, best first.

  bool operator==(const ClaimAccess&) const = default;
};

// How a pod asks for one kind of device, and reaches only nodes where the name means that device.
struct Access {
  std::string resource;
  api::StringMap selector;
  std::vector<api::Requirement> requirements;  // What a selector cannot say.
  std::vector<api::Toleration> tolerations;
  std::vector<std::vector<api::Requirement>> alternatives;  // When there are any, one of them must hold too.
  std::optional<ClaimAccess> claim;  // Then `resource` only counts the devices, and no pod requests it.
  bool operator==(const Access&) const = default;
};

// One kind of device on one node. The amount is the node's allocatable for `access.resource`.
struct Offer {
  DeviceKind kind = DeviceKind::kOther;
  std::string model;         // Also the name of the discovered pool.
  std::string profile;       // For a MIG slice.
  std::string accelerator;   // Such as "h100", "a100-80gb-mig-1g.10gb" or "t4-shared".
  int64_t memory_bytes = 0;  // As marketed; 0 when unknown.
  std::optional<CudaVersion> cuda;
  Access access;
  api::StringMap cuda_selector;                     // The labels that gave `cuda`.
  std::string topology;                             // Of a TPU's slice.
  bool named_by_platform = false;                   // None of the catalogue's sources names the model.
  std::shared_ptr<const api::DeviceTraits> traits;  // Null unless a ResourceSlice lists the devices.
  bool operator==(const Offer&) const = default;
};

std::vector<Offer> OffersOf(const api::Node& node, const Catalogue& catalogue);

// True while the node's MIG layout is being changed, when what it advertises is about to be wrong.
bool IsRepartitioning(const api::Node& node);

// True if the node is to be replaced once its pods have ended.
bool IsDraining(const api::Node& node);

// The taint, label or condition with which the node says that it is about to go. Empty if there is none.
std::string ShutdownSignOf(const api::Node& node);

// The model of a vendor's GPUs on a node whose labels name none.
std::string UnnamedModelOf(std::string_view vendor);

// For the taint that conventionally guards the nodes with this resource.
api::Toleration TolerationFor(std::string_view resource);

}  // namespace shunter::devices
