#include "base/time.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace shunter {
namespace {

namespace chrono = std::chrono;

constexpr std::string_view kDigits = "0123456789";

// In `shape`, '0' stands for any digit.
bool HasShape(std::string_view text, std::string_view shape) {
  if (text.size() != shape.size()) return false;
  for (size_t i = 0; i < shape.size(); ++i) {
    if (shape[i] == '0' ? !kDigits.contains(text[i]) : shape[i] != text[i]) return false;
  }
  return true;
}

int NumberAt(std::string_view text, size_t start, size_t length) {
  return static_cast<int>(ParseInteger(text.substr(start, length)).value_or(0));
}

std::optional<Duration> ParseOffset(std::string_view text) {
  if (text == "Z") return Duration::zero();
  if (!HasShape(text, "+00:00") && !HasShape(text, "-00:00")) return std::nullopt;
  const int hours = NumberAt(text, 1, 2);
  const int minutes = NumberAt(text, 4, 2);
  if (hours > 23 || minutes > 59) return std::nullopt;
  const Duration offset = chrono::hours(hours) + chrono::minutes(minutes);
  return text[0] == '+' ? offset : -offset;
}

}  // namespace

std::optional<Time> ParseTime(std::string_view text) {
  constexpr std::string_view kShape = "0000-00-00T00:00:00";
  if (!HasShape(text.substr(0, kShape.size()), kShape)) return std::nullopt;
  const chrono::year_month_day date = chrono::year(NumberAt(text, 0, 4)) / NumberAt(text, 5, 2) / NumberAt(text, 8, 2);
  const int hour = NumberAt(text, 11, 2);
  const int minute = NumberAt(text, 14, 2);
  const int second = NumberAt(text, 17, 2);
  if (!date.ok() || hour > 23 || minute > 59 || second > 60) return std::nullopt;
  Time time = chrono::sys_days(date) + chrono::hours(hour) + chrono::minutes(minute) + Seconds(second);

  std::string_view rest = text.substr(kShape.size());
  if (rest.starts_with('.')) {
    const size_t end = rest.find_first_not_of(kDigits, 1);
    if (end == std::string_view::npos || end == 1) return std::nullopt;
    time += Duration(NumberAt(std::string(rest.substr(1, end - 1)) + "00", 0, 3));
    rest.remove_prefix(end);
  }
  const auto offset = ParseOffset(rest);
  if (!offset) return std::nullopt;
  // An offset must not lead to a year that cannot be written.
  constexpr Time kFirst = chrono::sys_days(chrono::year(0) / 1 / 1);
  constexpr Time kLast = chrono::sys_days(chrono::year(10'000) / 1 / 1) - Duration(1);
  return std::clamp<Time>(time - *offset, kFirst, kLast);
}

std::string FormatTime(Time time) {
  const auto day = chrono::floor<chrono::days>(time);
  const chrono::year_month_day date(day);
  const chrono::hh_mm_ss clock(time - day);
  const auto millis = clock.subseconds().count();
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}{}Z", static_cast<int>(date.year()),
                     static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()), clock.hours().count(),
                     clock.minutes().count(), clock.seconds().count(),
                     millis == 0 ? "" : fmt::format(".{:03}", millis));
}

Time WholeSeconds(Time time) { return chrono::floor<Seconds>(time); }

std::string FormatDuration(Duration duration) {
  const auto seconds = chrono::round<Seconds>(duration).count();
  const auto two_units = [](auto large, char large_unit, auto small, char small_unit) {
    return fmt::format("{}{}", large, large_unit) + (small == 0 ? "" : fmt::format("{}{}", small, small_unit));
  };
  if (seconds < 60) return fmt::format("{}s", seconds);
  if (seconds < 3600) return two_units(seconds / 60, 'm', seconds % 60, 's');
  return two_units(seconds / 3600, 'h', seconds / 60 % 60, 'm');
}

}  // namespace shunter
