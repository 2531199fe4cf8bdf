#include "api/resources.h"

#include <fmt/core.h>

#include <algorithm>

namespace shunter::api {

bool IsExtendedResource(std::string_view name) { return name.contains('/') && !name.contains("kubernetes.io/"); }

Resources::Resources(const ResourceList& list) {
  entries_.reserve(list.size());
  for (const auto& [name, quantity] : list) Add(name, name == kCpu ? quantity.milli() : quantity.RoundedUp());
}

int64_t Resources::Get(std::string_view name) const {
  const auto found = std::ranges::find(entries_, name, &Entry::name);
  return found == entries_.end() ? 0 : found->amount;
}

void Resources::Add(std::string_view name, int64_t amount) {
  if (amount == 0) return;
  const auto place = std::ranges::lower_bound(entries_, name, std::less<>(), &Entry::name);
  if (place == entries_.end() || place->name != name) {
    entries_.insert(place, Entry{std::string(name), amount});
    return;
  }
  // Absurd requests must not wrap around into free capacity.
  if (__builtin_add_overflow(place->amount, amount, &place->amount))
    place->amount = amount > 0 ? INT64_MAX : -INT64_MAX;
  if (place->amount == 0) entries_.erase(place);
}

void Resources::Add(const Resources& other, int64_t times) {
  for (const auto& [name, amount] : other) {
    int64_t product = 0;
    if (__builtin_mul_overflow(amount, times, &product)) product = (amount > 0) == (times > 0) ? INT64_MAX : -INT64_MAX;
    Add(name, product);
  }
}

void Resources::RaiseTo(const Resources& other) {
  for (const auto& [name, amount] : other) Add(name, std::max<int64_t>(0, amount - Get(name)));
}

std::string FormatAmount(std::string_view name, int64_t amount) {
  constexpr int64_t kGibibyte = int64_t{1} << 30;
  if (name == kCpu) return amount % 1000 == 0 ? std::to_string(amount / 1000) : fmt::format("{}m", amount);
  if (name == kPods || IsExtendedResource(name)) return std::to_string(amount);
  if (amount > kGibibyte && amount % kGibibyte != 0) {
    return fmt::format("{:.1f}Gi", static_cast<double>(amount) / static_cast<double>(kGibibyte));
  }
  return Quantity(amount).ToString();
}

}  // namespace shunter::api
