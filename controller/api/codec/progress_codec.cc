#include <nlohmann/json.hpp>

#include "api/codec/fields.h"
#include "api/progress.h"
#include "base/text.h"

namespace shunter::api {

void Map(Fields& field, Progress::Metric& metric) {
  field.Always("name", metric.name);
  field.Always("value", metric.value);
}

void Map(Fields& field, Progress& progress) {
  field("lastUpdatedTime", progress.updated);
  field("progressPercentage", progress.percent);
  field("estimatedRemainingSeconds", progress.remaining_seconds);
  field("metrics", progress.metrics);
}

Progress ProgressIn(const Opaque& trainer_status) {
  if (trainer_status.json.empty()) return {};
  auto progress = Read<Progress>(nlohmann::json::parse(trainer_status.json, nullptr, /*allow_exceptions=*/false));
  if (progress.updated <= Time()) progress.updated.reset();
  if (progress.percent < 0 || progress.percent > 100) progress.percent.reset();
  if (progress.remaining_seconds < 0) progress.remaining_seconds.reset();
  return progress;
}

Opaque CleanProgress(std::string_view report) {
  constexpr size_t kMaxText = 64;  // Kubeflow Trainer's limit.
  Progress progress = ProgressIn({std::string(report)});
  for (auto& [name, value] : progress.metrics) {
    name = OneLine(Head(name, kMaxText));
    value = OneLine(Head(value, kMaxText));
  }
  std::erase_if(progress.metrics, [](const Progress::Metric& one) { return one.name.empty() || one.value.empty(); });
  return {progress.updated ? Write(progress) : ""};
}

}  // namespace shunter::api
