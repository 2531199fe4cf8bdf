#include "render/snapshot.h"

#include <fmt/core.h>

#include "api/codec/codec.h"

namespace shunter::render {
namespace {

constexpr std::string_view kSpecKey = "spec";

}  // namespace

std::string SnapshotName(std::string_view hash) { return fmt::format("shunter-runtime-{}", hash); }

api::ConfigMap RenderSnapshot(const api::Runtime& runtime, std::string ns) {
  api::ConfigMap snapshot{.meta = {.name = SnapshotName(runtime.hash), .ns = std::move(ns)}};
  snapshot.meta.labels.emplace(api::kManagedByLabel, api::kManager);
  snapshot.meta.labels.emplace(kSnapshotLabel, "true");
  snapshot.data.emplace(kSpecKey, runtime.frozen.json);
  return snapshot;
}

std::optional<api::Runtime> ReadSnapshot(const api::ConfigMap& snapshot) {
  auto runtime = api::ThawRuntime({std::string(api::ValueOf(snapshot.data, kSpecKey))});
  if (!runtime || SnapshotName(runtime->hash) != snapshot.meta.name) return std::nullopt;
  runtime->meta = {.name = snapshot.meta.name, .ns = snapshot.meta.ns, .uid = snapshot.meta.uid};
  return runtime;
}

}  // namespace shunter::render
