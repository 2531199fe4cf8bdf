#pragma once

#include "api/train_job.h"

namespace shunter::api {

// A TrainJob as a user would write it. Unlike a TrainJob, it can be read, edited and written again with nothing lost.
struct JobManifest {
  ObjectMeta meta;
  RuntimeRef runtime_ref;
  TrainerSpec trainer;
  PlacementSpec placement;
  RecoverySpec recovery;
  std::vector<RuntimePatch> patches;
  std::vector<Dependency> after;
  std::optional<Concurrency> concurrency;
  bool suspend = false;
  std::optional<int64_t> active_deadline_seconds;
  std::optional<int> ttl_seconds_after_finished;
  Opaque rest;  // Of the spec.
};

// Only the name, namespace, labels and annotations, without those that tools keep for themselves.
ObjectMeta AsWritten(const ObjectMeta& meta);

}  // namespace shunter::api
