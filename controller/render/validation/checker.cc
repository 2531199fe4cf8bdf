#include "render/validation/checker.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "devices/names.h"

namespace shunter::render {
namespace {

constexpr size_t kMaxDependencies = 64;
constexpr size_t kMaxResourceKinds = 64;

bool IsLabelKey(std::string_view key) {
  const auto is_word = [](std::string_view word) {
    const auto is_plain = [](unsigned char letter) { return std::isalnum(letter) != 0; };
    return !word.empty() && is_plain(word.front()) && is_plain(word.back()) &&
           std::ranges::all_of(
               word, [&](char letter) { return is_plain(letter) || std::string_view("-_.").contains(letter); });
  };
  const auto parts = Split(key, '/');
  return !parts.empty() && parts.size() <= 2 && std::ranges::all_of(parts, is_word) &&
         parts.back().size() <= kMaxNameLength;
}

}  // namespace

void Checker::Require(bool holds, std::string_view path, std::string_view text) {
  if (!holds && !error_) error_ = {std::string(path), std::string(text)};
}

void Checker::Range(std::optional<int64_t> value, std::string_view path, int64_t least, int64_t most) {
  if (!value) return;
  Require(*value >= least, path, fmt::format("must be at least {}, not {}", least, *value));
  Require(*value <= most, path, fmt::format("must be at most {}, not {}", most, *value));
}

void Checker::DnsLabel(std::string_view name, std::string_view path, size_t max_length) {
  const bool well_formed = !name.empty() && name[0] >= 'a' && name[0] <= 'z' && name.back() != '-' &&
                           name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == std::string_view::npos;
  Require(name.size() <= max_length, path, fmt::format("must be at most {} characters", max_length));
  Require(well_formed, path,
          "must start with a lower-case letter, end with a letter or digit, and hold only those and '-'");
}

void Checker::LabelKey(std::string_view key, std::string_view path) {
  Require(IsLabelKey(key), path, "must be the key of a node label, such as topology.kubernetes.io/zone");
}

void Checker::Env(const std::vector<api::EnvVar>& env, std::string_view path) {
  std::set<std::string_view> seen;
  for (size_t i = 0; i < env.size(); ++i) {
    const std::string name_path = fmt::format("{}[{}].name", path, i);
    Require(!env[i].name.empty(), name_path, "is missing");
    Require(seen.insert(env[i].name).second, name_path, "repeats an earlier variable; keep one");
  }
}

void Checker::ResourceKinds(size_t kinds, std::string_view path) {
  Require(kinds <= kMaxResourceKinds, path,
          fmt::format("names {} kinds of resource, and the most is {}", kinds, kMaxResourceKinds));
}

// No node offers a misspelt resource, so the job would wait for ever.
void Checker::ResourceNames(const api::ResourceList& resources, std::string_view path) {
  ResourceKinds(resources.size(), path);
  for (const auto& [name, quantity] : resources) {
    const bool standard =
        name == api::kCpu || name == api::kMemory || name == "ephemeral-storage" || name.starts_with("hugepages-");
    Require(standard || devices::NormalizeResource(name).contains('/'), fmt::format("{}.{}", path, name),
            "is no resource; use cpu, memory, ephemeral-storage, or a vendor's name such as nvidia.com/gpu");
  }
}

void Checker::Resources(const api::ResourceRequirements& resources, const std::string& path) {
  ResourceNames(resources.requests, path + ".requests");
  ResourceNames(resources.limits, path + ".limits");
}

void Checker::Pools(const std::vector<std::string>& pools, const std::string& path) {
  Require(pools.size() <= api::kMaxPools, path, fmt::format("takes at most {} pools", api::kMaxPools));
  std::set<std::string_view> seen;
  for (size_t i = 0; i < pools.size(); ++i) {
    Require(!pools[i].empty(), fmt::format("{}[{}]", path, i), "is empty; name a pool from `shunter pools`");
    Require(seen.insert(pools[i]).second, fmt::format("{}[{}]", path, i), "repeats an earlier pool; remove it");
  }
}

void Checker::Order(const api::TrainJobSpec& spec) {
  Require(spec.after.size() <= kMaxDependencies, "spec.after", fmt::format("takes at most {} jobs", kMaxDependencies));
  std::set<std::string_view> seen;
  for (size_t i = 0; i < spec.after.size(); ++i) {
    const std::string path = fmt::format("spec.after[{}].name", i);
    DnsLabel(spec.after[i].name, path, kMaxNameLength);
    Require(seen.insert(spec.after[i].name).second, path, "repeats an earlier job; remove it");
  }
  if (!spec.concurrency) return;
  Require(!spec.concurrency->group.empty(), "spec.concurrency.group", "is missing; name the group");
  Range(spec.concurrency->limit, "spec.concurrency.limit", 1);
}

void Checker::Placement(const api::PlacementSpec& placement) {
  Require(placement.accelerators.size() <= api::kMaxChoices, "spec.placement.accelerators",
          fmt::format("takes at most {} choices", api::kMaxChoices));
  for (size_t i = 0; const api::AcceleratorChoice& choice : placement.accelerators) {
    const std::string path = fmt::format("spec.placement.accelerators[{}]", i++);
    Range(choice.count, path + ".count", 1);
    Range(choice.num_nodes, path + ".numNodes", 1, api::kMaxWorkers);
    Range(choice.wait_seconds, path + ".waitSeconds", 0);
    Range(choice.time_limit_seconds, path + ".timeLimitSeconds", 1);
    Env(choice.env, path + ".env");
    ResourceNames(choice.resources, path + ".resources");
    Pools(choice.pools, path + ".pools");
  }
  Range(placement.schedule_timeout_seconds, "spec.placement.scheduleTimeoutSeconds", 1);
  Range(placement.start_timeout_seconds, "spec.placement.startTimeoutSeconds", 1);
  Range(placement.time_limit_seconds, "spec.placement.timeLimitSeconds", 1);
  Range(placement.settle_seconds, "spec.placement.settleSeconds", 1);
  Pools(placement.pools, "spec.placement.pools");
  if (!placement.same_topology.empty()) LabelKey(placement.same_topology, "spec.placement.sameTopology");
  if (!placement.segment) return;
  LabelKey(placement.segment->topology, "spec.placement.segment.topology");
  Range(placement.segment->size, "spec.placement.segment.size", 1, api::kMaxWorkers);
}

void Checker::Recovery(const api::RecoverySpec& recovery) {
  Range(recovery.max_restarts, "spec.recovery.maxRestarts", 0);
  Range(recovery.reset_after_seconds, "spec.recovery.resetAfterSeconds", 1);
  Range(recovery.stall_seconds, "spec.recovery.stallSeconds", 1);
  for (size_t i = 0; const int code : recovery.fail_on_exit_codes.value_or(std::vector<int>())) {
    Range(code, fmt::format("spec.recovery.failOnExitCodes[{}]", i++), 1, 255);
  }
}

}  // namespace shunter::render
