#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "api/pod.h"
#include "api/runtime.h"

// A started job keeps its runtime in a ConfigMap named by the runtime's hash, which a namespace's jobs share.
namespace shunter::render {

inline constexpr std::string_view kSnapshotLabel = "shunter.dev/runtime-snapshot";

std::string SnapshotName(std::string_view hash);
api::ConfigMap RenderSnapshot(const api::Runtime& runtime, std::string ns);
// Nothing unless the content has the hash in the name, so a snapshot cannot be forged.
std::optional<api::Runtime> ReadSnapshot(const api::ConfigMap& snapshot);

}  // namespace shunter::render
