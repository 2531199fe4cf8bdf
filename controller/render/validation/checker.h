#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "render/workload.h"

namespace shunter::render {

inline constexpr size_t kMaxNameLength = 63;

// The rules that jobs and runtimes share. It keeps the first that is broken.
class Checker {
 public:
  void Require(bool holds, std::string_view path, std::string_view text);
  void Range(std::optional<int64_t> value, std::string_view path, int64_t least, int64_t most = INT32_MAX);
  void DnsLabel(std::string_view name, std::string_view path, size_t max_length);
  void LabelKey(std::string_view key, std::string_view path);
  void Env(const std::vector<api::EnvVar>& env, std::string_view path);
  void ResourceKinds(size_t kinds, std::string_view path);
  void ResourceNames(const api::ResourceList& resources, std::string_view path);
  void Resources(const api::ResourceRequirements& resources, const std::string& path);
  void Pools(const std::vector<std::string>& pools, const std::string& path);
  void Order(const api::TrainJobSpec& spec);
  void Placement(const api::PlacementSpec& placement);
  void Recovery(const api::RecoverySpec& recovery);

  std::optional<api::FieldError> error() const { return error_; }

 private:
  std::optional<api::FieldError> error_;
};

}  // namespace shunter::render
