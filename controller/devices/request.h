#pragma once

#include <cstdint>
#include <expected>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "api/policy.h"
#include "devices/catalogue.h"
#include "devices/dra/selector.h"
#include "devices/offer.h"

namespace shunter::devices {

// The devices that one worker needs.
struct DeviceRequest {
  std::string name;  // As the status shows it: "h100", "mig-1g.10gb", "any" or a resource name.
  // Set for a plain resource request, which takes whatever nodes offer under that name.
  std::string resource;
  std::string profile;            // For MIG slices. With neither this nor `resource`, whole GPUs.
  std::set<std::string> models;   // Empty for every model.
  std::set<std::string> cards;    // Further models that the type takes, where nodes have them.
  std::set<std::string> vendors;  // Empty for every vendor.
  int count = 1;
  int64_t min_memory_bytes = 0;
  std::optional<CudaVersion> min_cuda;
  // Set when the catalogue lacks the type, to the names it has that look alike.
  std::optional<std::vector<std::string>> lookalikes;
  std::string topology;                     // Set for a whole TPU slice.
  std::optional<DeviceSelector> own_claim;  // Set if the job's own claim asks for the devices.

  bool IsAny() const { return resource.empty() && profile.empty() && models.empty(); }
  auto operator<=>(const DeviceRequest&) const = default;
};

// An error's path starts within the choice. `default_count` applies when it names no count.
std::expected<DeviceRequest, api::FieldError> RequestForChoice(const api::AcceleratorChoice& choice, int default_count,
                                                               const Catalogue& catalogue);

// For an accelerator among a container's resources, under its normalized name.
std::expected<DeviceRequest, std::string> RequestForResource(const std::string& resource, int count);

// The vendor whose devices the request names, or empty text when it could be any.
std::string VendorNamedBy(const DeviceRequest& request, const Catalogue& catalogue);

// Whether these are the devices asked for, leaving the minimums aside.
bool IsRequested(const DeviceRequest& request, const Offer& offer);
bool HasMemory(const DeviceRequest& request, const Offer& offer);
bool HasCuda(const DeviceRequest& request, const Offer& offer);

// How a pod with this request reaches the offer.
Access AccessTo(const DeviceRequest& request, const Offer& offer);

// With no node to look at: assumes the vendor's own node labels, and MIG's mixed layout.
Access AssumedAccess(const DeviceRequest& request, const Catalogue& catalogue);

// Devices on nodes that an autoscaler has yet to add: one offer for each model that the request may mean. Its access
// holds for a node with any cloud's labels.
std::vector<Offer> ExpectedOffers(const DeviceRequest& request, const Catalogue& catalogue);

}  // namespace shunter::devices
