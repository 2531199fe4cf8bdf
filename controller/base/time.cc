#include "base/time.h"

#include <fmt/chrono.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <ctime>

#include "base/text.h"

namespace shunter {

namespace chrono = std::chrono;

std::optional<Time> ParseTime(std::string_view text) {
  const std::string whole(text);
  std::tm fields{};
  const char* rest = strptime(whole.c_str(), "%Y-%m-%dT%H:%M:%S", &fields);
  // strptime also takes short fields, and has no format for a fraction.
  if (rest == nullptr || rest - whole.c_str() != std::ssize(std::string_view("2000-01-01T00:00:00")))
    return std::nullopt;
  const size_t digits = *rest == '.' ? std::strspn(rest + 1, "0123456789") : 0;
  const Duration fraction(ParseInteger((std::string(rest + 1, digits) + "000").substr(0, 3)).value_or(0));
  const std::string_view zone(digits == 0 ? rest : rest + 1 + digits, whole.c_str() + whole.size());
  if ((zone != "Z" && zone.size() != 6) || strptime(zone.begin(), "%z", &fields) != zone.end()) return std::nullopt;
  const Seconds offset(fields.tm_gmtoff);
  const auto date = chrono::year(1900 + fields.tm_year) / (fields.tm_mon + 1) / fields.tm_mday;
  if (!date.ok() || fields.tm_sec > 60 || chrono::abs(offset) >= chrono::days(1)) return std::nullopt;
  // An offset must not lead to a year that cannot be written.
  constexpr Time kFirst = chrono::sys_days(chrono::year(0) / 1 / 1);
  constexpr Time kLast = chrono::sys_days(chrono::year(10'000) / 1 / 1) - Duration(1);
  return std::clamp(Time(Seconds(timegm(&fields)) + fraction - offset), kFirst, kLast);
}

std::string FormatTime(Time time) {
  const auto seconds = chrono::floor<Seconds>(time);
  const auto millis = (time - seconds).count();
  return fmt::format("{:%FT%T}{}Z", fmt::gmtime(seconds.time_since_epoch().count()),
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
  if (duration < chrono::days(2)) return two_units(seconds / 3600, 'h', seconds / 60 % 60, 'm');
  return two_units(seconds / 86400, 'd', seconds / 3600 % 24, 'h');
}

std::optional<Seconds> ParseDuration(std::string_view text) {
  static const RE2 kPart(R"( *(\d{1,10}(?:\.\d+)?) ?([dhms]))");
  const std::string lower = Lower(text);
  re2::StringPiece rest(lower);
  double seconds = 0;
  double number = 0;
  for (char unit = 0; RE2::Consume(&rest, kPart, &number, &unit);)
    seconds += number * std::array{86400, 3600, 60, 1}.at(std::string_view("dhms").find(unit));
  if (text.empty() || !rest.empty() || seconds > INT32_MAX) return std::nullopt;
  return Seconds(std::llround(seconds));
}

}  // namespace shunter
