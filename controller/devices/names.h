#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// One spelling for each model, MIG profile and CUDA version, however people and platforms write them.
namespace shunter::devices {

inline constexpr std::string_view kNvidia = "nvidia.com";
inline constexpr std::string_view kAmd = "amd.com";
inline constexpr std::string_view kNvidiaGpu = "nvidia.com/gpu";
inline constexpr std::string_view kAmdGpu = "amd.com/gpu";
inline constexpr std::string_view kMigResourcePrefix = "nvidia.com/mig-";
// GKE offers slices and shares under the name of whole GPUs, and tells them apart by these labels.
inline constexpr std::string_view kGkePartition = "cloud.google.com/gke-gpu-partition-size";
inline constexpr std::string_view kGkeSharing = "cloud.google.com/gke-gpu-sharing-strategy";

// "NVIDIA A100_80GB" gives "a100-80gb".
std::string NormalizeModel(std::string_view text);

// "MIG-1g.10gb+me" gives "1g.10gb.me", as in resource names. Nothing if it is malformed.
std::optional<std::string> NormalizeProfile(std::string_view text);

// The marketed size of a normalized profile.
int64_t ProfileBytes(std::string_view profile);
// Its compute units: 3 for "3g.40gb", and 1 for "1c.3g.40gb".
int64_t ProfileUnits(std::string_view profile);

// "nvidia.com" for "nvidia.com/gpu".
std::string_view VendorOf(std::string_view resource);

// The resource under which the vendor offers whole GPUs.
std::string GpuResourceOf(std::string_view vendor);

// Spells out the short names "gpu" and "mig-1g.10gb". Other names pass unchanged.
std::string NormalizeResource(std::string_view name);

struct CudaVersion {
  int64_t major = 0;
  int64_t minor = 0;

  // "12" or "12.4".
  static std::optional<CudaVersion> Parse(std::string_view text);
  std::string ToString() const;
  auto operator<=>(const CudaVersion&) const = default;
};

}  // namespace shunter::devices
