// TrainJobs and runtimes.
#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <stdexcept>

#include "api/codec/codec.h"
#include "api/codec/mappings.h"
#include "base/digest.h"

namespace shunter::api {

auto NamesOf(Strategy /*strategy*/) {
  return std::to_array<std::string_view>({"Recreate", "ReplaceWorker", "InPlace"});
}

auto NamesOf(AfterTimeLimit /*after*/) { return std::to_array<std::string_view>({"Spot", "Fail"}); }

void Map(Fields& field, AcceleratorChoice& choice) {
  field("type", choice.type);
  field("mig", choice.mig);
  field("count", choice.count);
  field("numNodes", choice.num_nodes);
  field("waitSeconds", choice.wait_seconds);
  field("timeLimitSeconds", choice.time_limit_seconds);
  field("minMemory", choice.min_memory);
  field("minCuda", choice.min_cuda);
  field("resources", choice.resources);
  field("env", choice.env);
  field("topology", choice.topology);
  field("tier", choice.tier);
  field("pools", choice.pools);
}

void Map(Fields& field, Segment& segment) {
  field.Required("topology", segment.topology);
  field.Required("size", segment.size);
}

void Map(Fields& field, PlacementSpec& placement) {
  field("accelerators", placement.accelerators);
  field("scheduleTimeoutSeconds", placement.schedule_timeout_seconds);
  field("startTimeoutSeconds", placement.start_timeout_seconds);
  field("timeLimitSeconds", placement.time_limit_seconds);
  field("afterTimeLimit", placement.after_time_limit);
  field("keepChoice", placement.keep_choice);
  field("moveUp", placement.move_up);
  field("settleSeconds", placement.settle_seconds);
  field("priorityClassName", placement.priority_class_name);
  field("tier", placement.tier);
  field("pools", placement.pools);
  field("sameTopology", placement.same_topology);
  field("segment", placement.segment);
  field("computeDomain", placement.compute_domain);
}

void Map(Fields& field, RecoverySpec& recovery) {
  field("strategy", recovery.strategy);
  field("maxRestarts", recovery.max_restarts);
  field("resetAfterSeconds", recovery.reset_after_seconds);
  field("failOnExitCodes", recovery.fail_on_exit_codes);
  field("stallSeconds", recovery.stall_seconds);
}

void Map(Fields& field, RuntimeRef& reference) {
  field("name", reference.name);
  field("apiGroup", reference.api_group);
  field("kind", reference.kind);
}

void Map(Fields& field, ElasticPolicy& policy) {
  field.Required("minNodes", policy.min_nodes);
  field.Required("maxNodes", policy.max_nodes);
  field("step", policy.step);
}

void Map(Fields& field, TrainerSpec& trainer) {
  field("image", trainer.image);
  field("command", trainer.command);
  field("args", trainer.args);
  field("env", trainer.env);
  field("numNodes", trainer.num_nodes);
  field("elasticPolicy", trainer.elastic);
  field("numProcPerNode", trainer.num_proc_per_node);
  field("resourcesPerNode", trainer.resources_per_node);
  field("resourceClaimsPerNode", trainer.claims_per_node);
}

auto NamesOf(Outcome /*outcome*/) { return std::to_array<std::string_view>({"Complete", "Finished"}); }

void Map(Fields& field, Dependency& dependency) {
  field("name", dependency.name);
  field("when", dependency.when);
}

void Map(Fields& field, Concurrency& concurrency) {
  field("group", concurrency.group);
  field("limit", concurrency.limit);
}

void Map(Fields& field, TrainJobSpec& spec) {
  field("runtimeRef", spec.runtime_ref);
  field("trainer", spec.trainer);
  field("initializer", spec.initializers);
  ReadOverrides(field, spec.overrides);
  field("placement", spec.placement);
  field("recovery", spec.recovery);
  field("suspend", spec.suspend);
  field("activeDeadlineSeconds", spec.active_deadline_seconds);
  field("ttlSecondsAfterFinished", spec.ttl_seconds_after_finished);
  field("after", spec.after);
  field("concurrency", spec.concurrency);
  field("managedBy", spec.managed_by);
}

void Map(Fields& field, RuntimeSpec& spec) {
  field("mlPolicy", spec.ml_policy);
  field("podGroupPolicy", spec.pod_group_policy);
  field("template", spec.job_set);
  field("placement", spec.placement);
  field("recovery", spec.recovery);
}

namespace {

// Two bytes in a list can stand for a struct of a kilobyte, so an object is measured before it is decoded.
struct JsonSize {
  size_t values = 0;
  size_t text_bytes = 0;  // Of keys and strings.
};

// Of a job or a runtime. A ConfigMap, which keeps a started job's runtime, holds no more text than this.
constexpr JsonSize kMaxSpec{.values = 10'000, .text_bytes = size_t{1} << 20U};
// More than etcd stores of any status that the operator writes.
constexpr JsonSize kMaxStatus{.values = 100'000, .text_bytes = size_t{4} << 20U};

void Measure(const nlohmann::json& value, JsonSize& size) {
  ++size.values;
  if (value.is_string()) size.text_bytes += value.get_ref<const std::string&>().size();
  if (!value.is_structured()) return;
  for (auto part = value.begin(); part != value.end(); ++part) {
    if (value.is_object()) size.text_bytes += part.key().size();
    Measure(*part, size);
  }
}

std::optional<FieldError> CheckSize(const nlohmann::json& object, const std::string& key, JsonSize limit) {
  JsonSize size;
  if (const nlohmann::json* member = FindMember(&object, key)) Measure(*member, size);
  if (size.values > limit.values) {
    return FieldError{key, fmt::format("holds {} values, and the most is {}", size.values, limit.values)};
  }
  if (size.text_bytes <= limit.text_bytes) return std::nullopt;
  return FieldError{key, fmt::format("holds {} bytes of text, and the most is {}", size.text_bytes, limit.text_bytes)};
}

// The small members still tell whose job it is, whether it is suspended and when it must end.
void DropLargeMembers(nlohmann::json& spec) {
  constexpr JsonSize kSmall{.values = 100, .text_bytes = 4096};
  nlohmann::json kept = nlohmann::json::object();
  for (auto member = spec.begin(); spec.is_object() && member != spec.end(); ++member) {
    if (!CheckSize(spec, member.key(), kSmall)) kept[member.key()] = std::move(*member);
  }
  spec = std::move(kept);
}

TrainJob ReadTrainJob(const nlohmann::json& object) {
  TrainJob job;
  auto envelope = Read<Envelope<TrainJobSpec, TrainJobStatus>>(object, &job.errors);
  job.meta = std::move(envelope.meta);
  job.spec = std::move(envelope.spec);
  job.status = std::move(envelope.status);
  // Often the largest part of the object.
  job.meta.annotations.erase("kubectl.kubernetes.io/last-applied-configuration");

  const auto in_status = [](const FieldError& error) {
    return error.path == "status" || error.path.starts_with("status.");
  };
  if (job.status.internal.version > kInternalVersion) {
    job.unreadable_status = {"status.internal.version", "was written by a newer release of Shunter; upgrade to that"};
  } else if (const auto error = std::ranges::find_if(job.errors, in_status); error != job.errors.end()) {
    job.unreadable_status = *error;
  }
  std::erase_if(job.errors, in_status);
  return job;
}

}  // namespace

TrainJob DecodeTrainJob(const nlohmann::json& object) {
  const auto large_spec = CheckSize(object, "spec", kMaxSpec);
  const auto large_status = CheckSize(object, "status", kMaxStatus);
  if (!large_spec && !large_status) return ReadTrainJob(object);
  nlohmann::json lighter = object;
  if (large_spec) DropLargeMembers(lighter["spec"]);
  if (large_status) lighter.erase("status");
  TrainJob job = ReadTrainJob(lighter);
  if (large_spec) job.errors = {*large_spec};
  if (large_status) job.unreadable_status = large_status;
  return job;
}

Runtime DecodeRuntime(const nlohmann::json& object) {
  constexpr size_t kHashLength = 24;
  if (const auto large = CheckSize(object, "spec", kMaxSpec)) {
    const ObjectMeta meta = DecodeMeta(object);
    return {.meta = {.name = meta.name, .ns = meta.ns, .resource_version = meta.resource_version},
            .hash = Sha256(large->text).substr(0, kHashLength),
            .errors = {*large}};
  }
  Runtime runtime;
  auto envelope = Read<Envelope<RuntimeSpec, Skipped>>(object, &runtime.errors);
  runtime.meta = {.name = std::move(envelope.meta.name),
                  .ns = std::move(envelope.meta.ns),
                  .resource_version = std::move(envelope.meta.resource_version)};
  runtime.spec = std::move(envelope.spec);
  runtime.frozen = At<Opaque>(object, "spec");
  runtime.hash = Sha256(runtime.frozen.json).substr(0, kHashLength);
  return runtime;
}

std::optional<Runtime> ThawRuntime(const Opaque& frozen) {
  // Users can write any ConfigMap, and printing a document recurses once for each level.
  constexpr int kMaxDepth = 100;
  using Event = nlohmann::json::parse_event_t;
  size_t values = 0;
  // Only an exception stops the parser, whose time grows with the square of a list when it has a callback.
  const auto within_limits = [&](int depth, Event event, nlohmann::json& /*parsed*/) {
    if (event == Event::value || event == Event::object_start || event == Event::array_start) ++values;
    if (depth > kMaxDepth || values > kMaxSpec.values) throw std::length_error("too large");
    return true;
  };
  nlohmann::json object;
  try {
    object["spec"] = nlohmann::json::parse(frozen.json, within_limits, /*allow_exceptions=*/false);
  } catch (const std::length_error&) {
    return std::nullopt;
  }
  if (!object["spec"].is_object()) return std::nullopt;
  return DecodeRuntime(object);
}

std::string Encode(const AcceleratorChoice& choice) { return Write(choice); }

std::string Encode(const TrainerSpec& trainer) { return Write(trainer); }

std::string EncodeStatusUpdate(const ObjectMeta& job, const TrainJobStatus& status) {
  return WriteStatusUpdate(kTrainerApiVersion, kTrainJobKind, job, status);
}

}  // namespace shunter::api
