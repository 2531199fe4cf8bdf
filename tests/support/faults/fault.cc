#include "faults/fault.h"

#include <algorithm>

#include "base/text.h"

namespace shunter::faults {

std::string Format(const Fault& fault) {
  const std::string text = std::string(NameOf(fault.kind)) + "@" + std::to_string(fault.write);
  return fault.watch.empty() ? text : text + ":" + fault.watch;
}

std::optional<Fault> ParseFault(std::string_view text) {
  const auto halves = Split(text, '@');
  if (halves.size() != 2) return std::nullopt;
  const auto* const name = std::ranges::find(kKindNames, halves[0]);
  if (name == kKindNames.end()) return std::nullopt;
  const auto kind = static_cast<Kind>(name - kKindNames.begin());
  const auto place = Split(halves[1], ':');
  if (place.size() != (HitsAWatch(kind) ? 2 : 1)) return std::nullopt;
  const auto write = ParseInteger(place[0]);
  if (!write || *write < 0 || *write > INT32_MAX) return std::nullopt;
  return Fault{kind, static_cast<int>(*write), std::string(HitsAWatch(kind) ? place[1] : "")};
}

std::vector<Fault> EveryFault(int writes, const std::vector<std::string>& watches) {
  std::vector<Fault> faults;
  for (int write = 0; write < writes; ++write) {
    for (size_t index = 0; index < kKindNames.size(); ++index) {
      const auto kind = static_cast<Kind>(index);
      if (HitsAWatch(kind)) {
        for (const std::string& watch : watches) faults.push_back({kind, write, watch});
      } else {
        faults.push_back({kind, write});
      }
    }
  }
  return faults;
}

}  // namespace shunter::faults
