#pragma once

#include <algorithm>
#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace shunter {

using Duration = std::chrono::milliseconds;
using Seconds = std::chrono::seconds;
// Wall-clock time, as the cluster records it.
using Time = std::chrono::sys_time<Duration>;

// On the monotonic clock, for waits that are not stored.
using Instant = std::chrono::steady_clock::time_point;

// Reads RFC 3339, with any fraction and offset.
std::optional<Time> ParseTime(std::string_view text);

// RFC 3339 in UTC. The milliseconds appear only when they are not zero.
std::string FormatTime(Time time);

// Kubernetes' own timestamps carry no fraction.
Time WholeSeconds(Time time);

// As kubectl prints ages: "45s", "10m", "2h30m", "3d4h".
std::string FormatDuration(Duration duration);

// Reads what FormatDuration() writes, such as "90m" or "1d12h", with the units d, h, m and s. Nothing past 68 years.
std::optional<Seconds> ParseDuration(std::string_view text);

inline double InHours(Duration duration) { return std::chrono::duration<double, std::ratio<3600>>(duration).count(); }

// For back-offs.
inline Duration Doubled(Duration first, int times, int max_times) {
  return first * (1 << std::clamp(times, 0, max_times));
}

// Lowers `earliest` to `time`.
template <typename T>
void KeepEarliest(std::optional<T>& earliest, std::type_identity_t<std::optional<T>> time) {
  if (time && (!earliest || *time < *earliest)) earliest = time;
}

}  // namespace shunter
