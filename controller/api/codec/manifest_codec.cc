#include <nlohmann/json.hpp>

#include "api/codec/codec.h"
#include "api/codec/mappings.h"

namespace shunter::api {

void Map(Fields& field, JobManifest& job) {
  field("runtimeRef", job.runtime_ref);
  field("trainer", job.trainer);
  field("placement", job.placement);
  field("recovery", job.recovery);
  field("runtimePatches", job.patches);
  field("after", job.after);
  field("concurrency", job.concurrency);
  field.Sparse("suspend", job.suspend);
  field("activeDeadlineSeconds", job.active_deadline_seconds);
  field("ttlSecondsAfterFinished", job.ttl_seconds_after_finished);
  field.Rest(job.rest);
}

ObjectMeta AsWritten(const ObjectMeta& meta) {
  ObjectMeta written{.name = meta.name, .ns = meta.ns, .labels = meta.labels, .annotations = meta.annotations};
  written.annotations.erase("kubectl.kubernetes.io/last-applied-configuration");
  return written;
}

JobManifest DecodeJobManifest(const nlohmann::json& object) {
  auto job = At<JobManifest>(object, "spec");
  job.meta = AsWritten(DecodeMeta(object));
  return job;
}

std::string Encode(const JobManifest& job) {
  auto object = nlohmann::json::parse(Write(
      Envelope<JobManifest, Skipped>{std::string(kTrainerApiVersion), std::string(kTrainJobKind), job.meta, job}));
  const auto drop_if_empty = [](nlohmann::json& map, const char* key) {
    if (map[key].empty()) map.erase(key);
  };
  drop_if_empty(object["spec"]["trainer"], "resourcesPerNode");
  for (const char* key : {"trainer", "placement", "recovery"}) drop_if_empty(object["spec"], key);
  return object.dump();
}

}  // namespace shunter::api
