#include "agent/settings.h"

#include <algorithm>
#include <charconv>
#include <string_view>

#include "channel/contract.h"

namespace shunter::agent {
namespace {

constexpr size_t kMinKeySize = 32;

bool Sets(std::string_view entry, std::string_view name) {
  return entry.starts_with(name) && entry.substr(name.size()).starts_with('=');
}

}  // namespace

std::vector<std::string> Settings::EnvironmentOf(int attempt, const std::vector<std::string>& defaults) const {
  std::vector<std::string> entries = environment;
  for (std::string& entry : entries) {
    if (attempt == first_attempt || renumbered.empty() || !Sets(entry, renumbered)) continue;
    if (const size_t dash = entry.rfind('-'); dash != std::string::npos) entry.resize(dash);
    entry += "-" + std::to_string(attempt);
  }
  entries.push_back(std::string(channel::kAttemptVariable) + "=" + std::to_string(attempt));
  for (const std::string& entry : defaults) {
    const std::string name = entry.substr(0, entry.find('='));
    if (std::ranges::none_of(environment, [&](const std::string& own) { return Sets(own, name); }))
      entries.push_back(entry);
  }
  return entries;
}

std::expected<Settings, std::string> ReadSettings(std::vector<std::string> environment) {
  const auto value_of = [&](std::string_view name) {
    const auto found = std::ranges::find_if(environment, [&](const std::string& entry) { return Sets(entry, name); });
    return found == environment.end() ? std::string() : found->substr(name.size() + 1);
  };
  Settings settings{.key = value_of(channel::kKeyVariable),
                    .pod_uid = value_of(channel::kPodVariable),
                    .address = value_of(channel::kAddressVariable),
                    .mode_file = value_of(channel::kModeFileVariable),
                    .heartbeat_file = value_of(channel::kHeartbeatVariable),
                    .token_file = value_of(channel::kTokenFileVariable),
                    .renumbered = value_of(channel::kRenumberVariable)};
  const auto wrong = [](const char* name, const char* need) { return std::unexpected(std::string(name) + need); };
  if (settings.key.size() < kMinKeySize) return wrong(channel::kKeyVariable, " must hold at least 32 characters");
  if (settings.pod_uid.empty()) return wrong(channel::kPodVariable, " must hold the pod's UID");
  if (const std::string text = value_of(channel::kAttemptVariable); !text.empty()) {
    const char* const end = text.data() + text.size();
    const auto parsed = std::from_chars(text.data(), end, settings.first_attempt);
    if (parsed.ec != std::errc() || parsed.ptr != end || settings.first_attempt < 1) {
      return wrong(channel::kAttemptVariable, " must be a number from 1");
    }
  }
  std::erase_if(environment, [](const std::string& entry) {
    return entry.starts_with(channel::kVariablePrefix) || Sets(entry, channel::kAttemptVariable);
  });
  settings.environment = std::move(environment);
  return settings;
}

}  // namespace shunter::agent
