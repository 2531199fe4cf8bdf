#include "devices/request.h"

#include "devices/cards.h"

namespace shunter::devices {
namespace {

// The source's values that mean this model and no other.
std::vector<std::string> ExactValues(const Model& model, const LabelSource& source, const Catalogue& catalogue) {
  std::vector<std::string> values;
  for (const std::string& name : {source.name, source.values_of}) {
    const auto listed = model.labels.find(name);
    if (listed != model.labels.end()) values.insert(values.end(), listed->second.begin(), listed->second.end());
  }
  // Karpenter's values, which other sources share, are the models' own names.
  if (values.empty() && (source.name == "karpenter" || source.values_of == "karpenter")) values = {model.name};
  std::erase_if(values, [&](const std::string& value) { return catalogue.Identify(source, value).size() != 1; });
  return values;
}

// An autoscaler knows its own cloud's labels before a node exists, and seldom the vendor's.
void ReachByAnyLabel(const Model& model, const Catalogue& catalogue, Access& access) {
  for (const LabelSource& source : catalogue.sources()) {
    auto values = ExactValues(model, source, catalogue);
    if (!values.empty()) access.alternatives.push_back({{source.label, "In", std::move(values)}});
  }
  for (const Platform& platform : Platforms()) {
    const auto& values = platform.values_of.empty() ? platform.models : model.labels;
    const auto listed = values.find(platform.values_of.empty() ? model.name : platform.values_of);
    if (listed == values.end() || listed->second.empty()) continue;
    for (const std::string& label : platform.labels) access.alternatives.push_back({{label, "In", listed->second}});
  }
  access.selector.clear();
  access.requirements.clear();
  for (const std::string_view label : {kGkePartition, kGkeSharing}) {
    access.requirements.push_back({.key = std::string(label), .op = "DoesNotExist"});
  }
}

Offer Expect(const DeviceRequest& request, std::string model, const Catalogue& catalogue) {
  Offer offer{.model = std::move(model), .access = AssumedAccess(request, catalogue), .topology = request.topology};
  const std::string_view resource = offer.access.resource;
  const std::string_view vendor = VendorOf(resource);
  const bool gpu = vendor == kNvidia || vendor == kAmd;
  if (offer.model.empty()) {
    offer.model = gpu ? UnnamedModelOf(vendor) : NormalizeModel(resource.substr(vendor.size() + 1));
  }
  offer.kind = gpu ? DeviceKind::kWholeGpu : DeviceKind::kOther;
  offer.accelerator = offer.model;
  if (!request.profile.empty()) {
    offer.kind = DeviceKind::kMigSlice;
    offer.profile = request.profile;
    offer.accelerator += "-mig-" + request.profile;
    offer.memory_bytes = ProfileBytes(request.profile);
  } else if (const Model* known = catalogue.FindModel(offer.model)) {
    offer.memory_bytes = known->memory ? known->memory->RoundedUp() : 0;
    ReachByAnyLabel(*known, catalogue, offer.access);
  }
  return offer;
}

}  // namespace

std::vector<Offer> ExpectedOffers(const DeviceRequest& request, const Catalogue& catalogue) {
  std::vector<Offer> offers;
  for (const std::string& name : request.models) {
    // The set also holds the name of a family.
    if (request.models.size() > 1 && catalogue.FindModel(name) == nullptr) continue;
    DeviceRequest one = request;
    one.models = {name};
    offers.push_back(Expect(one, name, catalogue));
  }
  if (request.models.empty()) offers.push_back(Expect(request, "", catalogue));
  return offers;
}

}  // namespace shunter::devices
