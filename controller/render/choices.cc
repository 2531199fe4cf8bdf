#include "render/choices.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "api/codec/codec.h"
#include "base/digest.h"
#include "base/text.h"
#include "render/frameworks/framework.h"
#include "render/tpu.h"

namespace shunter::render {
namespace {

// Where the list was written, so that an error can point there.
struct Origin {
  bool annotation = false;
  bool in_runtime = false;

  std::unexpected<Defect> Refuse(size_t index, const api::FieldError& error) const {
    if (annotation) return Refuse(fmt::format("choice {}: {}", index + 1, error.text));
    const std::string field = error.path.empty() ? "" : "." + error.path;
    return std::unexpected(
        Defect{{fmt::format("spec.placement.accelerators[{}]{}", index, field), error.text}, in_runtime});
  }

  static std::unexpected<Defect> Refuse(std::string text) {
    return std::unexpected(
        Defect{{fmt::format("metadata.annotations.{}", api::kAcceleratorsAnnotation), std::move(text)}});
  }
};

std::string ShapeOf(const Choice& choice) {
  return fmt::format("{}:{}x{}", choice.devices ? choice.devices->name : "none",
                     choice.devices ? choice.devices->count : 0, choice.num_nodes);
}

std::string KeyOf(const Choice& choice, const api::AcceleratorChoice& written) {
  const api::AcceleratorChoice rest{.min_memory = written.min_memory,
                                    .min_cuda = written.min_cuda,
                                    .resources = written.resources,
                                    .env = written.env,
                                    .topology = Lower(written.topology),
                                    .tier = written.tier,
                                    .pools = written.pools};
  return ShapeOf(choice) + "/" + Sha256(api::Encode(rest)).substr(0, 8);
}

bool IsRepeat(Choice first, const Choice& second) {
  first.devices->name = second.devices->name;
  return first.devices == second.devices && first.num_nodes == second.num_nodes &&
         first.resources == second.resources && first.env == second.env &&
         first.tier.value_or(api::RequestedTier()) == second.tier.value_or(api::RequestedTier()) &&
         first.pools == second.pools;
}

std::expected<std::optional<api::RequestedTier>, Defect> TierOf(const api::TrainJob& job, const api::Runtime& runtime) {
  if (job.spec.placement.tier) return job.spec.placement.tier;
  const std::string annotated = Lower(Trim(api::ValueOf(job.meta.annotations, api::kTierAnnotation)));
  if (annotated.empty()) return runtime.spec.placement.tier;
  const auto* const named = std::ranges::find(api::kRequestedTierNames, annotated, Lower);
  if (named != api::kRequestedTierNames.end())
    return static_cast<api::RequestedTier>(named - api::kRequestedTierNames.begin());
  return std::unexpected(
      Defect{{fmt::format("metadata.annotations.{}", api::kTierAnnotation), "must be Guaranteed, Spot or Auto"}});
}

// The ways to run one entry of the list: one, or for a TPU shape one for each machine type.
std::expected<std::vector<Choice>, api::FieldError> ResolveChoice(const api::AcceleratorChoice& written,
                                                                  const ChoiceDefaults& defaults,
                                                                  const devices::Catalogue& catalogue) {
  auto request = devices::RequestForChoice(written, defaults.devices ? defaults.devices->count : 1, catalogue);
  if (!request) return std::unexpected(request.error());
  for (const auto& [name, quantity] : written.resources) {
    if (!catalogue.IsAccelerator(devices::NormalizeResource(name))) continue;
    return std::unexpected(
        api::FieldError{"resources." + name, "is an accelerator; use the choice's type, mig and count"});
  }
  if (const auto error = CheckReservedEnv(written.env, defaults.framework)) {
    return std::unexpected(api::FieldError{"env" + error->path, error->text});
  }
  Choice choice{.devices = std::move(*request),
                .num_nodes = defaults.elastic ? defaults.num_nodes : written.num_nodes.value_or(defaults.num_nodes),
                .wait = Seconds(written.wait_seconds.value_or(0)),
                .resources = written.resources,
                .env = written.env,
                .tier = written.tier ? written.tier : defaults.tier,
                .pools = written.pools.empty() ? defaults.pools : written.pools};
  if (written.time_limit_seconds) choice.time_limit = Seconds(*written.time_limit_seconds);
  std::vector<devices::TpuLayout> layouts = {{choice.num_nodes, choice.devices->count}};
  if (!choice.devices->topology.empty()) {
    auto fixed = LayoutsFor(written, *choice.devices, catalogue);
    if (!fixed) return std::unexpected(fixed.error());
    layouts = std::move(*fixed);
    const auto meant = std::ranges::find(layouts, defaults.own_num_nodes, &devices::TpuLayout::workers);
    if (meant != layouts.end()) layouts = {*meant};
  }
  std::vector<Choice> ways;
  ways.reserve(layouts.size());
  for (const auto& [workers, count] : layouts) {
    choice.num_nodes = workers;
    choice.devices->count = count;
    choice.key = KeyOf(choice, written);
    ways.push_back(choice);
  }
  return ways;
}

// A TPU shape overrules the job's numNodes only where that has a use in another choice.
std::optional<Defect> CheckNumNodesIsUsed(const std::vector<Choice>& choices, std::optional<int> num_nodes) {
  const auto uses_it = [&](const Choice& choice) {
    return choice.devices->topology.empty() || choice.num_nodes == num_nodes;
  };
  if (!num_nodes || std::ranges::any_of(choices, uses_it)) return std::nullopt;
  const Choice& first = choices.front();
  return Defect{
      {"spec.trainer.numNodes", fmt::format("is {}, but a {} {} slice needs {}; set that, or leave it out", *num_nodes,
                                            first.devices->name, first.devices->topology, first.num_nodes)}};
}

// An image is built for one vendor, so `any` keeps to the vendors that the job names elsewhere.
void LimitAnyToNamedVendors(std::vector<Choice>& choices, const ChoiceDefaults& defaults,
                            const devices::Catalogue& catalogue) {
  devices::DeviceRequest& last = *choices.back().devices;
  if (!last.IsAny()) return;
  for (const Choice& choice : choices) last.vendors.insert(VendorNamedBy(*choice.devices, catalogue));
  if (defaults.devices) last.vendors.insert(VendorNamedBy(*defaults.devices, catalogue));
  std::erase_if(last.vendors,
                [](const std::string& name) { return name != devices::kNvidia && name != devices::kAmd; });
}

std::expected<std::vector<Choice>, Defect> ResolveList(const std::vector<api::AcceleratorChoice>& list, Origin origin,
                                                       const ChoiceDefaults& defaults,
                                                       const devices::Catalogue& catalogue) {
  std::vector<Choice> choices;
  for (size_t i = 0; i < list.size(); ++i) {
    auto ways = ResolveChoice(list[i], defaults, catalogue);
    if (!ways) return origin.Refuse(i, ways.error());
    for (Choice& choice : *ways) {
      if (choice.devices->IsAny() && i + 1 < list.size()) {
        return origin.Refuse(i, {"type", "\"any\" must be the last choice; move it to the end"});
      }
      if (std::ranges::any_of(choices, [&](const Choice& earlier) { return IsRepeat(earlier, choice); })) {
        return origin.Refuse(i, {"", fmt::format("repeats an earlier choice of {}; remove it", choice.devices->name)});
      }
      choice.position = static_cast<int>(i);
      choices.push_back(std::move(choice));
    }
  }
  if (auto defect = CheckNumNodesIsUsed(choices, defaults.own_num_nodes)) return std::unexpected(std::move(*defect));
  LimitAnyToNamedVendors(choices, defaults, catalogue);
  return choices;
}

}  // namespace

Result<std::vector<api::AcceleratorChoice>> ParseChoiceList(std::string_view text) {
  std::vector<api::AcceleratorChoice> choices;
  for (const std::string_view item : Split(text, ',')) {
    if (choices.size() == api::kMaxChoices) return Error(fmt::format("takes at most {} choices", api::kMaxChoices));
    const auto parts = Split(item, ':');
    const int64_t count = parts.size() == 2 ? ParseInteger(Trim(parts[1])).value_or(0) : 0;
    const std::string shape = parts.size() == 2 ? Lower(Trim(parts[1])) : "";
    const bool has_shape = devices::ChipsIn(shape).has_value();
    const bool count_valid = parts.size() == 1 || has_shape || (count >= 1 && count <= INT32_MAX);
    if (!count_valid || Trim(parts[0]).empty() || Trim(parts[0]).size() > 63) {
      return Error(fmt::format("\"{}\" is not a choice; write a list such as \"h100:8, a100:8, mig-3g.40gb, any\"",
                               Head(OneLine(item), 63)));
    }
    choices.push_back({.type = std::string(Trim(parts[0]))});
    if (count > 0) choices.back().count = static_cast<int>(count);
    if (has_shape) choices.back().topology = shape;
  }
  return choices;
}

std::expected<std::vector<Choice>, Defect> ResolveChoices(const api::TrainJob& job, const api::Runtime& runtime,
                                                          ChoiceDefaults defaults,
                                                          const devices::Catalogue& catalogue) {
  const auto tier = TierOf(job, runtime);
  if (!tier) return std::unexpected(tier.error());
  defaults.tier = *tier;
  if (defaults.elastic) defaults.num_nodes = defaults.elastic->min_nodes;
  if (const auto& list = job.spec.placement.accelerators; !list.empty())
    return ResolveList(list, {}, defaults, catalogue);

  const auto annotated = ParseChoiceList(Trim(api::ValueOf(job.meta.annotations, api::kAcceleratorsAnnotation)));
  if (!annotated) return Origin::Refuse(annotated.error());
  if (!annotated->empty()) return ResolveList(*annotated, {.annotation = true}, defaults, catalogue);

  // A job that asks for plain GPUs leaves the model to its runtime. One that names another device has chosen.
  const bool job_has_chosen = defaults.devices_from_job && defaults.devices->resource != devices::kNvidiaGpu;
  if (const auto& list = runtime.spec.placement.accelerators; !list.empty() && !job_has_chosen) {
    return ResolveList(list, {.in_runtime = true}, defaults, catalogue);
  }
  Choice only{
      .devices = defaults.devices, .num_nodes = defaults.num_nodes, .tier = defaults.tier, .pools = defaults.pools};
  only.key = KeyOf(only, {});
  return std::vector{only};
}

void AddElasticSizes(const api::ElasticPolicy& policy, std::vector<Choice>& choices) {
  for (const Choice& smallest : std::exchange(choices, {})) {
    choices.push_back(smallest);
    if (smallest.devices && !smallest.devices->topology.empty()) continue;
    for (int size = policy.min_nodes + policy.step; size <= policy.max_nodes; size += policy.step) {
      Choice& larger = choices.emplace_back(smallest);
      larger.num_nodes = size;
      larger.borrowed = size - policy.min_nodes;
      larger.key = ShapeOf(larger) + smallest.key.substr(smallest.key.rfind('/'));
    }
  }
}

std::optional<api::FieldError> CheckReservedEnv(const std::vector<api::EnvVar>& env, Framework framework) {
  for (size_t i = 0; i < env.size(); ++i) {
    if (framework == Framework::kJax || !IsReserved(framework, env[i].name)) continue;
    return api::FieldError{
        fmt::format("[{}].name", i),
        fmt::format("{} is set by Shunter; remove it, and use numNodes or numProcPerNode to size the job",
                    env[i].name)};
  }
  return std::nullopt;
}

}  // namespace shunter::render
