#include "render/resource_claims.h"

#include <fmt/format.h>
#include <algorithm>
#include <ranges>

#include "api/codec/codec.h"
#include "base/digest.h"
#include "base/text.h"
#include "render/identity.h"

namespace shunter::render {
namespace {

constexpr size_t kMaxAlternatives = 8;

// One request of one of the workers' claims.
struct ReadRequest {
  std::string template_name;
  int count = 0;
  bool of_trainer = false;
  std::string driver;
  devices::DeviceSelector selector;
  std::string unread;  // Why Shunter cannot plan for it.

  bool IsForGpus() const { return driver == api::kNvidiaDriver || driver == api::kAmdDriver; }
};

void AddSelectors(const std::vector<std::string>& expressions, ReadRequest& request) {
  for (const std::string& expression : expressions) {
    if (const auto conditions = devices::ParseSelector(expression)) {
      request.selector.insert(request.selector.end(), conditions->begin(), conditions->end());
    } else {
      request.unread = fmt::format("Shunter cannot evaluate the selector \"{}\"", Head(OneLine(expression), 200));
    }
  }
}

ReadRequest ReadClaimRequest(const api::PodClaim& claim, const api::ClaimRequest& written, const ClaimLookup& lookup,
                             const Role& role) {
  const auto uses_it = [&](const api::ClaimUse& use) {
    return use.name == claim.name && (use.request.empty() || use.request == written.name);
  };
  ReadRequest request{claim.template_name, written.count, std::ranges::any_of(role.Main().resources.claims, uses_it)};
  if (const api::DeviceClass* device_class = lookup.find_class(written.device_class))
    AddSelectors(device_class->selectors, request);
  AddSelectors(written.selectors, request);
  request.driver = DriverOf(request.selector);
  if (!written.unusual.empty()) request.unread = fmt::format("Shunter does not plan for the field {}", written.unusual);
  if (request.driver.empty() && request.unread.empty())
    request.unread = fmt::format("the DeviceClass {} is missing, or names no driver", OneLine(written.device_class));
  return request;
}

}  // namespace

api::OwnClaimTemplate RenderClaimTemplate(const Workload& workload, const devices::ClaimAccess& access, int count) {
  api::OwnClaimTemplate claim_template;
  std::vector<std::string> gpus;
  for (const std::string& uuid : access.preferred_gpus | std::views::take(kMaxAlternatives - 1)) {
    gpus.push_back(devices::CelString(uuid));
    const std::string selector = fmt::format("{} && device.attributes['{}'].parentUUID in [{}]", access.selector,
                                             api::kNvidiaDriver, Join(gpus, ", "));
    claim_template.alternatives.push_back({fmt::format("cut-{}", gpus.size()), access.device_class, {selector}, count});
  }
  claim_template.alternatives.push_back({"any", access.device_class, {access.selector}, count});
  const std::string hash = Sha256(workload.job.uid + api::Encode(claim_template)).substr(0, 8);
  claim_template.meta = OwnedMeta(workload, fmt::format("{}-devices-{}", workload.job.name, hash));
  return claim_template;
}

api::ComputeDomain RenderComputeDomain(const api::ObjectMeta& job) {
  return {OwnedMeta({.job = job}, fmt::format("{}-imex-{}", Head(job.name, 48), Sha256(job.uid).substr(0, 8)))};
}

void AddResourceClaim(const std::string& name, std::string template_name, std::span<api::Container* const> containers,
                      api::PodSpec& spec) {
  api::Upsert(spec.resource_claims, {name, std::move(template_name)}, &api::PodClaim::name);
  for (api::Container* container : containers) api::Upsert(container->resources.claims, {name}, &api::ClaimUse::name);
}

void ReadResourceClaims(const ClaimLookup& lookup, Workload& workload) {
  OwnResourceClaims& own = workload.resource_claims;
  std::vector<ReadRequest> requests;
  own.planned = true;
  for (const api::PodClaim& claim : workload.Nodes().pod.spec.resource_claims) {
    const api::ClaimTemplate* found = lookup.find_template(claim.template_name);
    if (found == nullptr && !claim.template_name.empty()) own.missing_template = claim.template_name;
    if (found == nullptr) own.planned = false;
    // A claim that the workers share may be a channel.
    if (found == nullptr) workload.compute_domain = false;
    for (size_t i = 0; found != nullptr && i < found->requests.size(); ++i)
      requests.push_back(ReadClaimRequest(claim, found->requests[i], lookup, workload.Nodes()));
  }

  const bool has_accelerators = workload.choices.front().devices.has_value();
  const auto first = std::ranges::find_if(requests, &ReadRequest::IsForGpus);
  bool readable = first != requests.end();
  for (ReadRequest& request : requests) {
    if (request.driver == api::kComputeDomainDriver) workload.compute_domain = false;
    if (!request.IsForGpus()) own.planned = false;
    if (!request.IsForGpus() && !request.driver.empty()) continue;
    if (request.IsForGpus()) {
      if (request.of_trainer)
        own.gpus = static_cast<int>(std::min<int64_t>(int64_t{own.gpus} + request.count, INT32_MAX));
      own.uncounted_gpus = own.uncounted_gpus || (request.of_trainer && request.count == 0);
      if (request.selector != first->selector) request.unread = "the workers claim several kinds of GPU";
      if (!request.of_trainer) request.unread = "the trainer's container does not use it";
      if (has_accelerators) request.unread = "the job asks for other accelerators too";
      readable = readable && request.unread.empty();
    }
    if (!request.unread.empty())
      workload.ignored_fields.push_back(
          fmt::format("the ResourceClaimTemplate {} in the plan: {}, so the scheduler finds its devices, outside "
                      "pools' limits and reservations",
                      request.template_name, request.unread));
  }
  // A planned node brings its own toleration.
  if (first != requests.end() && !readable) {
    workload.roles[workload.nodes].pod.spec.tolerations.push_back(
        {.key = std::string(first->driver == api::kAmdDriver ? devices::kAmdGpu : devices::kNvidiaGpu),
         .op = "Exists",
         .effect = "NoSchedule"});
  }
  if (own.uncounted_gpus) own.gpus = 0;
  own.planned = own.planned && readable;
  if (!readable || own.gpus == 0) return;
  for (Choice& size : workload.choices)
    size.devices = {.name = "claim:" + first->template_name, .count = own.gpus, .own_claim = first->selector};
}

}  // namespace shunter::render
