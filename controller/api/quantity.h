#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace shunter::api {

// A Kubernetes quantity such as "500m", "8" or "80Gi", exact to a thousandth. Never negative.
class Quantity {
 public:
  Quantity() = default;
  explicit Quantity(int64_t whole);

  // Rounds up to a thousandth, and saturates far above the size of any machine.
  static std::optional<Quantity> Parse(std::string_view text);

  int64_t milli() const { return milli_; }
  int64_t RoundedUp() const { return (milli_ + 999) / 1000; }
  bool IsWhole() const { return milli_ % 1000 == 0; }
  // Stops at zero.
  Quantity Minus(Quantity other) const;

  // One spelling for each amount, so that "2", "2.0" and "2000m" print alike.
  std::string ToString() const;

  auto operator<=>(const Quantity&) const = default;

 private:
  int64_t milli_ = 0;
};

using ResourceList = std::map<std::string, Quantity, std::less<>>;

}  // namespace shunter::api
