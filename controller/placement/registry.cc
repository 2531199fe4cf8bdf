// The scheduler's plugins. To add one, define it in a file of its own and give it a line here.
#include "placement/registry.h"

#include <array>

// Declares what another file of this namespace defines, and gives its address. So a plugin needs no header.
// NOLINTBEGIN(bugprone-macro-parentheses): a declaration takes none.
#define PLUGIN(Type, name) \
  [] {                     \
    extern Type name;      \
    return &name;          \
  }()
// NOLINTEND(bugprone-macro-parentheses)

namespace shunter::placement {

// The first term decides, and each later one breaks its ties. The older job wins what is left.
std::span<const OrderTerm* const> OrderTerms() {
  static constexpr std::array kTerms = {
      PLUGIN(const OrderTerm, kByPriority),       PLUGIN(const OrderTerm, kByHold),
      PLUGIN(const OrderTerm, kByFairShare),      PLUGIN(const OrderTerm, kByTeam),
      PLUGIN(const OrderTerm, kByPriorityInTeam), PLUGIN(const OrderTerm, kByTime),
  };
  static_assert(kTerms.size() <= std::tuple_size_v<Score>);
  return kTerms;
}

// The user is told of the first that refuses.
std::span<const AdmissionCheck* const> AdmissionChecks() {
  static constexpr std::array kChecks = {
      PLUGIN(const AdmissionCheck, kQuotaCheck),
      PLUGIN(const AdmissionCheck, kBudgetCheck),
      PLUGIN(const AdmissionCheck, kPoolLimitCheck),
      PLUGIN(const AdmissionCheck, kReservationCheck),
  };
  return kChecks;
}

std::span<DeviceSource* const> DeviceSources() {
  static constexpr std::array kSources = {
      PLUGIN(DeviceSource, DevicePluginOffers),
      PLUGIN(DeviceSource, ResourceSliceOffers),
  };
  return kSources;
}

}  // namespace shunter::placement
