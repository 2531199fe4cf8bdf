#include "devices/request.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "devices/cards.h"
#include "devices/tpu.h"

namespace shunter::devices {
namespace {

std::string MalformedProfile(std::string_view text) {
  return fmt::format("\"{}\" is not a MIG profile; write one such as 1g.10gb, 3g.40gb or 1g.10gb+me", Head(text, 63));
}

void SetModels(const std::string& type, const Catalogue& catalogue, DeviceRequest& request) {
  const auto models = catalogue.Resolve(type);
  for (const Model* model : models) request.models.insert(model->name);
  request.name = models.size() == 1 && models[0]->name != models[0]->family ? models[0]->name : type;
  // A node that does not tell its size goes under the family's name, and an unknown model under its label value.
  if (models.size() != 1) request.models.insert(type);
  const auto cards = FindCards(type);
  if (models.empty() && !cards) request.lookalikes = Nearest(type, catalogue.Names(), 3);
  if (!cards) return;
  request.cards = cards->names;
  // An administrator may have made a model of one of the products.
  for (const std::string& product : cards->products) {
    if (const auto own = catalogue.Resolve(product); own.size() == 1) request.cards.insert(own[0]->name);
  }
}

bool TakesModel(const DeviceRequest& request, const Offer& offer) {
  return request.models.empty() || request.models.contains(offer.model) || request.cards.contains(offer.model);
}

}  // namespace

std::expected<DeviceRequest, api::FieldError> RequestForChoice(const api::AcceleratorChoice& choice, int default_count,
                                                               const Catalogue& catalogue) {
  const auto refuse = [](std::string path, std::string text) {
    return std::unexpected(api::FieldError{std::move(path), std::move(text)});
  };
  std::string type = NormalizeModel(choice.type);
  std::string profile_text = choice.mig;
  // The names that the status and the metrics print, "mig-1g.10gb" and "h100-mig-1g.10gb", work as types too.
  if (const size_t infix = ("-" + type).find("-mig-"); infix != std::string::npos && profile_text.empty()) {
    profile_text = type.substr(infix);
    type.resize(infix == 0 ? 0 : infix - 1);
  }
  if (profile_text.empty() && NormalizeProfile(type)) profile_text = std::exchange(type, "");
  if (type.empty() && profile_text.empty()) return refuse("type", "is missing; name a type such as h100, or set mig");

  DeviceRequest request{.count = choice.count.value_or(default_count),
                        .min_memory_bytes = choice.min_memory ? choice.min_memory->RoundedUp() : 0};
  if (request.count < 1) return refuse("count", "must be at least 1");
  if (const auto error = CheckMemorySize(choice.min_memory)) return refuse("minMemory", *error);
  if (const TpuModel* tpu = catalogue.FindTpu(type)) {
    if (!profile_text.empty()) return refuse("mig", "is only for NVIDIA GPUs; remove it");
    if (choice.min_memory) return refuse("minMemory", "is only for GPUs; remove it");
    if (!choice.min_cuda.empty()) return refuse("minCuda", "is only for NVIDIA GPUs; remove it");
    request.name = NormalizeModel(tpu->name);
    request.models = {request.name};
    request.topology = Lower(Trim(choice.topology));
    if (const auto layouts = LayoutsOf(*tpu, request.topology); !layouts) return refuse("topology", layouts.error());
    return request;
  }
  if (!choice.topology.empty()) {
    return refuse("topology", "is only for TPUs; remove it, or name a type such as tpu-v6e");
  }
  if (!type.empty() && type != "any") SetModels(type, catalogue, request);
  if (!profile_text.empty()) {
    const auto profile = NormalizeProfile(profile_text);
    if (!profile) return refuse(choice.mig.empty() ? "type" : "mig", MalformedProfile(profile_text));
    request.profile = *profile;
    request.name += (request.name.empty() ? "mig-" : "-mig-") + *profile;
  }
  if (request.IsAny()) request.name = "any";
  if (!choice.min_cuda.empty()) {
    request.min_cuda = CudaVersion::Parse(choice.min_cuda);
    if (!request.min_cuda) return refuse("minCuda", "must be a version such as \"12.4\"");
  }
  return request;
}

std::expected<DeviceRequest, std::string> RequestForResource(const std::string& resource, int count) {
  if (!resource.starts_with(kMigResourcePrefix) || resource.ends_with(".shared")) {
    return DeviceRequest{.name = resource, .resource = resource, .count = count};
  }
  const std::string text = resource.substr(kMigResourcePrefix.size());
  const auto profile = NormalizeProfile(text);
  if (!profile) return std::unexpected(MalformedProfile(text));
  return DeviceRequest{.name = "mig-" + *profile, .profile = *profile, .count = count};
}

std::string VendorNamedBy(const DeviceRequest& request, const Catalogue& catalogue) {
  if (!request.resource.empty()) return std::string(VendorOf(request.resource));
  if (!request.profile.empty()) return std::string(kNvidia);
  const auto models = catalogue.Resolve(request.name);
  if (!models.empty()) return models[0]->vendor;
  const auto cards = FindCards(request.name);
  return cards ? cards->vendor : "";
}

bool IsRequested(const DeviceRequest& request, const Offer& offer) {
  if (request.own_claim) return offer.traits && Selects(*request.own_claim, *offer.traits);
  if (!request.resource.empty()) return offer.access.resource == request.resource;
  if (!request.topology.empty()) return request.models.contains(offer.model);
  if (offer.kind != (request.profile.empty() ? DeviceKind::kWholeGpu : DeviceKind::kMigSlice)) return false;
  return offer.profile == request.profile && TakesModel(request, offer) &&
         (request.vendors.empty() || request.vendors.contains(std::string(VendorOf(offer.access.resource))));
}

bool HasMemory(const DeviceRequest& request, const Offer& offer) {
  return offer.memory_bytes >= request.min_memory_bytes;
}

bool HasCuda(const DeviceRequest& request, const Offer& offer) {
  return !request.min_cuda || (offer.cuda && *offer.cuda >= *request.min_cuda);
}

Access AccessTo(const DeviceRequest& request, const Offer& offer) {
  Access access = offer.access;
  if (request.min_cuda) access.selector.insert(offer.cuda_selector.begin(), offer.cuda_selector.end());
  return access;
}

Access AssumedAccess(const DeviceRequest& request, const Catalogue& catalogue) {
  if (const TpuModel* tpu = request.topology.empty() ? nullptr : catalogue.FindTpu(request.name)) {
    return {.resource = std::string(kTpuResource),
            .selector = {{std::string(kTpuModelLabel), tpu->label}, {std::string(kTpuTopologyLabel), request.topology}},
            .tolerations = {TolerationFor(kTpuResource)}};
  }
  std::string vendor = VendorNamedBy(request, catalogue);
  if (vendor.empty()) vendor = request.vendors.size() == 1 ? *request.vendors.begin() : std::string(kNvidia);
  Access access{.resource = request.resource.empty() ? GpuResourceOf(vendor) : request.resource};
  if (!request.profile.empty()) access.resource = fmt::format("{}{}", kMigResourcePrefix, request.profile);
  access.tolerations = {TolerationFor(access.resource)};

  const auto source = std::ranges::find(catalogue.sources(), vendor, &LabelSource::vendor);
  if (source == catalogue.sources().end()) return access;
  std::set<std::string> values;
  for (const std::string& name : request.models) {
    const auto models = catalogue.Resolve(name);
    if (const auto cards = models.empty() ? FindCards(name) : std::nullopt) {
      values.insert(cards->products.begin(), cards->products.end());
    }
    for (const Model* model : models) {
      const auto listed = model->labels.find(source->name);
      const bool large_enough = !model->memory || model->memory->RoundedUp() >= request.min_memory_bytes;
      if (!request.models.contains(model->name) || listed == model->labels.end() || !large_enough) continue;
      values.insert(listed->second.begin(), listed->second.end());
    }
  }
  if (values.size() == 1) access.selector[source->label] = *values.begin();
  if (values.size() > 1) access.requirements.push_back({source->label, "In", {values.begin(), values.end()}});
  return access;
}

}  // namespace shunter::devices
