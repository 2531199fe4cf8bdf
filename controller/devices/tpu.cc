#include "devices/tpu.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace shunter::devices {
namespace {

constexpr int kChipsOnSharedHost = 4;
constexpr int kCubeEdge = 4;

bool IsMadeOfCubes(std::string_view topology) {
  const auto edges = Split(topology, 'x');
  return edges.size() == 3 &&
         std::ranges::all_of(edges, [](std::string_view edge) { return *ParseInteger(edge) % kCubeEdge == 0; });
}

}  // namespace

std::optional<int> ChipsIn(std::string_view topology) {
  constexpr int64_t kLongestEdge = 999;
  const auto edges = Split(topology, 'x');
  if (edges.size() != 2 && edges.size() != 3) return std::nullopt;
  int chips = 1;
  for (const std::string_view edge : edges) {
    const int64_t length = ParseInteger(edge).value_or(0);
    if (length < 1 || length > kLongestEdge || edge.front() == '0') return std::nullopt;
    chips *= static_cast<int>(length);
  }
  return chips;
}

Result<std::vector<TpuLayout>> LayoutsOf(const TpuModel& model, std::string_view topology) {
  const auto chips = ChipsIn(topology);
  const bool listed = std::ranges::find(model.topologies, topology) != model.topologies.end();
  if (!chips || (!listed && (*chips > model.max_chips || !IsMadeOfCubes(topology)))) {
    return Error(fmt::format(
        "{}; {} comes as {}{}",
        topology.empty() ? "is missing" : fmt::format("\"{}\" does not exist", OneLine(Head(topology, 63))), model.name,
        Join(model.topologies, ", "),
        model.max_chips > 0 ? fmt::format(", or three multiples of 4 up to {} chips", model.max_chips) : ""));
  }
  std::vector<TpuLayout> layouts;
  if (*chips <= model.largest_host) layouts.push_back({1, *chips});
  if (*chips > kChipsOnSharedHost || layouts.empty()) {
    layouts.push_back({std::max(1, *chips / kChipsOnSharedHost), std::min(*chips, kChipsOnSharedHost)});
  }
  return layouts;
}

}  // namespace shunter::devices
