// Devices that a DRA driver publishes, and that pods get through claims.
#include <fmt/format.h>

#include "base/text.h"
#include "devices/dra/selector.h"
#include "placement/registry.h"

namespace shunter::placement {
namespace {

// The node as a device plugin and its labeller would show it, so that one piece of code names the models.
api::Node AsLabelled(const api::Node& node, const devices::Inventory::Kind& kind) {
  constexpr int64_t kMebibyte = int64_t{1} << 20;
  const api::DeviceTraits& device = *kind.traits;
  const bool amd = device.driver == api::kAmdDriver;
  api::Node labelled{.taints = node.taints};
  labelled.capacity.Add(kind.resource, 1);
  labelled.labels.emplace(amd ? "amd.com/gpu.product-name" : "nvidia.com/gpu.product",
                          api::ValueOf(device.attributes, "productName"));
  if (const api::Quantity* memory = FindIn(device.capacity, api::kMemory);
      memory != nullptr && kind.resource.ends_with("/gpu"))
    labelled.labels.emplace(amd ? "amd.com/gpu.vram" : "nvidia.com/gpu.memory",
                            std::to_string(memory->RoundedUp() / kMebibyte));
  return labelled;
}

// The type comes first, since reading an attribute that a device lacks ends the scheduler's whole search.
devices::ClaimAccess ClaimFor(const api::DeviceTraits& device) {
  std::vector<std::string> conditions;
  for (const std::string_view name : {"type", "productName", "profile", "partitionProfile"}) {
    if (const std::string* value = FindIn(device.attributes, name))
      conditions.push_back(
          fmt::format("device.attributes['{}'].{} == {}", device.driver, name, devices::CelString(*value)));
  }
  return {api::ValueOf(device.attributes, "type") == "mig" ? "mig.nvidia.com" : device.driver,
          Join(conditions, " && ")};
}

}  // namespace

std::vector<devices::Offer> ResourceSliceOffers(const NodeInfo& info, const devices::Catalogue& catalogue) {
  std::vector<devices::Offer> offers;
  if (!info.inventory) return offers;
  for (const devices::Inventory::Kind& kind : info.inventory->kinds) {
    if (!info.IsFromDra(kind.resource)) continue;
    for (devices::Offer& offer : devices::OffersOf(AsLabelled(*info.node, kind), catalogue)) {
      const std::string_view cuda = api::ValueOf(kind.traits->attributes, "cudaDriverVersion");
      offer.cuda = devices::CudaVersion::Parse(cuda.substr(0, cuda.rfind('.')));
      offer.access = {.resource = kind.resource,
                      .tolerations = std::move(offer.access.tolerations),
                      .claim = ClaimFor(*kind.traits)};
      offer.traits = kind.traits;
      offers.push_back(std::move(offer));
    }
  }
  return offers;
}

}  // namespace shunter::placement
