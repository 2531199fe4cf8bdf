#include "devices/names.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.h"

namespace shunter::devices {
namespace {

bool SkipPrefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

// Takes a number from 1 to 9999 and its unit off the front, or nothing at all.
std::optional<int64_t> TakeNumber(std::string_view& text, std::string_view unit) {
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  std::string_view rest = text.substr(digits.size());
  if (digits.empty() || digits.size() > 4 || digits[0] == '0' || !SkipPrefix(rest, unit)) return std::nullopt;
  text = rest;
  return ParseInteger(digits);
}

// Leaves the suffix in `profile`.
std::optional<int64_t> TakeProfileGigabytes(std::string_view& profile) {
  TakeNumber(profile, "c.");
  return TakeNumber(profile, "g.") ? TakeNumber(profile, "gb") : std::nullopt;
}

}  // namespace

std::string NormalizeModel(std::string_view text) {
  std::string lower = Lower(OneLine(text));
  std::ranges::replace_if(lower, [](char letter) { return letter == '_' || letter == ' '; }, '-');
  if (lower.ends_with("-gb")) lower.erase(lower.size() - 3, 1);  // "A100 80 GB"
  std::string_view name = lower;
  for (const std::string_view brand : {"nvidia-", "tesla-", "amd-", "instinct-"}) SkipPrefix(name, brand);
  return std::string(name);
}

std::optional<std::string> NormalizeProfile(std::string_view text) {
  static constexpr auto kSuffixes = std::to_array<std::string_view>({"", ".me", ".me.all", ".gfx", "-me"});
  std::string lower = Lower(Trim(text));
  std::ranges::replace(lower, '+', '.');
  std::string_view profile = lower;
  SkipPrefix(profile, "mig-");
  std::string_view suffix = profile;
  if (!TakeProfileGigabytes(suffix) || std::ranges::find(kSuffixes, suffix) == kSuffixes.end()) return std::nullopt;
  return std::string(profile);
}

int64_t ProfileBytes(std::string_view profile) {
  return TakeProfileGigabytes(profile).value_or(0) * (int64_t{1} << 30);
}

int64_t ProfileUnits(std::string_view profile) {
  const auto instance = TakeNumber(profile, "c.");
  return instance ? *instance : TakeNumber(profile, "g.").value_or(0);
}

std::string_view VendorOf(std::string_view resource) { return resource.substr(0, resource.find('/')); }

std::string GpuResourceOf(std::string_view vendor) { return fmt::format("{}/gpu", vendor); }

std::string NormalizeResource(std::string_view name) {
  const std::string lower = Lower(name);
  if (lower == "gpu") return std::string(kNvidiaGpu);
  std::string_view profile = lower;
  if (!SkipPrefix(profile, kMigResourcePrefix) && !SkipPrefix(profile, "mig-")) return std::string(name);
  return fmt::format("{}{}", kMigResourcePrefix, NormalizeProfile(profile).value_or(std::string(profile)));
}

std::optional<CudaVersion> CudaVersion::Parse(std::string_view text) {
  const auto parts = Split(text, '.');
  if (parts.empty() || parts.size() > 2) return std::nullopt;
  const auto major = ParseInteger(parts[0]);
  const auto minor = parts.size() == 2 ? ParseInteger(parts[1]) : std::optional<int64_t>(0);
  if (!major || !minor || *major < 0 || *minor < 0) return std::nullopt;
  return CudaVersion{*major, *minor};
}

std::string CudaVersion::ToString() const { return fmt::format("{}.{}", major, minor); }

}  // namespace shunter::devices
