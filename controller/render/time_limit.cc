#include "render/time_limit.h"

#include <fmt/core.h>

#include "base/text.h"

namespace shunter::render {

std::optional<Defect> ApplyTimeLimit(const api::TrainJob& job, const api::PlacementSpec& of_runtime,
                                     Workload& workload) {
  const api::PlacementSpec& own = job.spec.placement;
  const std::string_view annotation = Trim(api::ValueOf(job.meta.annotations, api::kTimeLimitAnnotation));
  const std::string_view label = api::ValueOf(job.meta.labels, api::kKueueTimeLimitLabel);
  std::optional<api::AfterTimeLimit> after = of_runtime.after_time_limit;
  std::optional<Seconds> limit;
  if (own.time_limit_seconds) {
    limit = Seconds(*own.time_limit_seconds);
  } else if (!annotation.empty()) {
    limit = ParseDuration(annotation);
    if (limit <= Seconds()) {
      return Defect{
          {fmt::format("metadata.annotations.{}", api::kTimeLimitAnnotation),
           fmt::format(
               "\"{}\" is not a time limit; write one from 1s to 24000d with its unit, such as 4h, 90m or 1d12h",
               Head(OneLine(annotation), 63))}};
    }
  } else if (!label.empty()) {
    limit = ParseDuration(fmt::format("{}s", label));
    after = api::AfterTimeLimit::kFail;
    if (limit <= Seconds() || !ParseInteger(label)) {
      return Defect{{fmt::format("metadata.labels.{}", api::kKueueTimeLimitLabel),
                     "must be a positive number of seconds, such as \"3600\""}};
    }
  }
  for (Choice& choice : workload.choices) {
    if (limit && (!choice.time_limit || own.accelerators.empty())) choice.time_limit = limit;
    if (!choice.time_limit && of_runtime.time_limit_seconds)
      choice.time_limit = Seconds(*of_runtime.time_limit_seconds);
  }
  workload.fails_at_limit = (own.after_time_limit ? own.after_time_limit : after) == api::AfterTimeLimit::kFail;
  return std::nullopt;
}

}  // namespace shunter::render
