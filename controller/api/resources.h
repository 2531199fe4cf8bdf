#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "api/quantity.h"

namespace shunter::api {

inline constexpr std::string_view kCpu = "cpu";
inline constexpr std::string_view kMemory = "memory";
inline constexpr std::string_view kPods = "pods";

// True for a vendor's resource, such as "nvidia.com/gpu".
bool IsExtendedResource(std::string_view name);

// Amounts by resource name, as the scheduler counts them: CPU in thousandths, everything else in whole units.
// An amount may be negative; one of zero is not stored.
class Resources {
 public:
  struct Entry {
    std::string name;
    int64_t amount = 0;
    auto operator<=>(const Entry&) const = default;
  };

  Resources() = default;
  explicit Resources(const ResourceList& list);

  int64_t Get(std::string_view name) const;
  void Add(std::string_view name, int64_t amount);
  void Add(const Resources& other, int64_t times = 1);
  // Raises each amount to at least the other's.
  void RaiseTo(const Resources& other);

  bool empty() const { return entries_.empty(); }
  auto begin() const { return entries_.begin(); }
  auto end() const { return entries_.end(); }
  auto operator<=>(const Resources&) const = default;

 private:
  std::vector<Entry> entries_;  // Sorted by name.
};

// An amount of `Resources` as a person would write it.
std::string FormatAmount(std::string_view name, int64_t amount);

}  // namespace shunter::api
