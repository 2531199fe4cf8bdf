#include "render/tpu.h"

#include <fmt/format.h>

#include <ranges>

#include "render/identity.h"

namespace shunter::render {
namespace {

constexpr int kProcessPort = 8471;

std::string HostList(const Workload& workload, int num_nodes, std::string_view suffix) {
  std::string list;
  for (int rank = 0; rank < num_nodes; ++rank) {
    list += fmt::format("{}{}{}", rank > 0 ? "," : "", HostAddress(workload, num_nodes, rank), suffix);
  }
  return list;
}

}  // namespace

std::expected<std::vector<devices::TpuLayout>, api::FieldError> LayoutsFor(const api::AcceleratorChoice& written,
                                                                           const devices::DeviceRequest& request,
                                                                           const devices::Catalogue& catalogue) {
  using devices::TpuLayout;
  std::vector<TpuLayout> layouts = LayoutsOf(*catalogue.FindTpu(request.name), request.topology).value();
  for (const auto& [path, wanted, member] :
       {std::tuple("count", written.count, &TpuLayout::chips), {"numNodes", written.num_nodes, &TpuLayout::workers}}) {
    const std::string right = fmt::to_string(fmt::join(std::views::transform(layouts, member), " or "));
    if (wanted) std::erase_if(layouts, [&](const TpuLayout& layout) { return layout.*member != *wanted; });
    if (!layouts.empty()) continue;
    return std::unexpected(
        api::FieldError{path, fmt::format("is {}, but a {} {} slice needs {}; set that, or leave it out", *wanted,
                                          request.name, request.topology, right)});
  }
  return layouts;
}

void RecognizeTpuSlice(Workload& workload) {
  Choice& only = workload.choices.front();
  if (!only.devices || only.devices->resource != devices::kTpuResource) return;
  const std::string_view topology = api::ValueOf(workload.Nodes().pod.spec.node_selector, devices::kTpuTopologyLabel);
  if (devices::ChipsIn(topology) == int64_t{only.num_nodes} * only.devices->count) only.devices->topology = topology;
}

void ConfigureTpu(const Workload& workload, const Choice& choice, int rank, api::Container& trainer) {
  auto& env = trainer.env;
  api::SetEnvDefault(env, {"TPU_WORKER_ID", std::to_string(rank)});
  api::SetEnvDefault(env, {"TPU_WORKER_HOSTNAMES", HostList(workload, choice.num_nodes, "")});
  if (workload.framework == Framework::kTorch) api::SetEnvDefault(env, {"PJRT_DEVICE", "TPU"});
  const std::string_view label = api::ValueOf(workload.Nodes().pod.spec.node_selector, devices::kTpuModelLabel);
  if (choice.devices->name != "tpu7x" && label != "tpu7x") return;
  api::SetEnvDefault(env,
                     {"TPU_PROCESS_ADDRESSES", HostList(workload, choice.num_nodes, fmt::format(":{}", kProcessPort))});
  api::SetEnvDefault(env, {"TPU_PROCESS_PORT", std::to_string(kProcessPort)});
}

}  // namespace shunter::render
