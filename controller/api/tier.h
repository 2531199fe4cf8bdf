#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

namespace shunter::api {

// On a job it asks for a tier. On a pod it marks a Spot worker.
inline constexpr std::string_view kTierAnnotation = "shunter.dev/tier";

enum class Tier : uint8_t {
  kGuaranteed,  // Evicted only by its own team, if that allows it.
  kSpot,        // Uses any idle device, and gives way to Guaranteed jobs.
};
inline constexpr auto kTierNames = std::to_array<std::string_view>({"Guaranteed", "Spot"});

// What a job asks for.
enum class RequestedTier : uint8_t {
  kGuaranteed,
  kSpot,
  kAuto,  // Guaranteed where it can be, and Spot until then.
};
inline constexpr auto kRequestedTierNames = std::to_array<std::string_view>({"Guaranteed", "Spot", "Auto"});

inline std::span<const std::string_view> NamesOf(RequestedTier /*tier*/) { return kRequestedTierNames; }
inline std::string_view NameOf(RequestedTier tier) { return kRequestedTierNames.at(static_cast<size_t>(tier)); }
inline Tier FirstTierOf(RequestedTier tier) { return tier == RequestedTier::kSpot ? Tier::kSpot : Tier::kGuaranteed; }

inline std::span<const std::string_view> NamesOf(Tier /*tier*/) { return kTierNames; }
inline std::string_view NameOf(Tier tier) { return kTierNames.at(static_cast<size_t>(tier)); }

}  // namespace shunter::api
