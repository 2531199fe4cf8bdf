#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "devices/catalogue.h"

// TPU slices on GKE.
namespace shunter::devices {

inline constexpr std::string_view kTpuResource = "google.com/tpu";
inline constexpr std::string_view kTpuModelLabel = "cloud.google.com/gke-tpu-accelerator";
inline constexpr std::string_view kTpuTopologyLabel = "cloud.google.com/gke-tpu-topology";
// A slice of several nodes is one node pool.
inline constexpr std::string_view kTpuSliceLabel = "cloud.google.com/gke-nodepool";

// One way in which nodes make up a slice.
struct TpuLayout {
  int workers = 0;
  int chips = 0;  // On each.
};

// 16 for "4x4". Nothing if it is malformed.
std::optional<int> ChipsIn(std::string_view topology);

// The fewest nodes first. There are two where the machine type decides.
Result<std::vector<TpuLayout>> LayoutsOf(const TpuModel& model, std::string_view topology);

}  // namespace shunter::devices
