#include <fmt/core.h>
#include <set>

#include "base/pattern.h"
#include "base/text.h"
#include "render/validation/checker.h"
#include "render/validation/validation.h"

namespace shunter::render {
namespace {

constexpr int64_t kMaxDeadlineSeconds = 3'153'600'000;  // A century.

void CheckInitializer(const std::optional<api::InitializerSpec>& initializer, const std::string& path, Checker& check) {
  if (!initializer) return;
  const std::string uri = initializer->storage_uri.value_or("");
  check.Require(uri.empty() || Search("^[A-Za-z][A-Za-z0-9+.-]*://.+$", uri).value_or(false), path + ".storageUri",
                "must be a URI such as hf://owner/name or s3://bucket/path");
  check.Env(initializer->env, path + ".env");
}

void CheckElasticPolicy(const api::ElasticPolicy& policy, Checker& check) {
  const std::string path = "spec.trainer.elasticPolicy.";
  check.Range(policy.min_nodes, path + "minNodes", 1, api::kMaxWorkers);
  check.Range(policy.max_nodes, path + "maxNodes", policy.min_nodes, api::kMaxWorkers);
  check.Range(policy.step, path + "step", 1, api::kMaxWorkers);
  if (check.error()) return;
  const int span = policy.max_nodes - policy.min_nodes;
  check.Require(span % policy.step == 0, path + "step",
                fmt::format("must divide maxNodes - minNodes, which is {}", span));
  check.Require(
      span / policy.step < api::kMaxElasticSizes, path + "step",
      fmt::format("gives {} sizes, and the most is {}; raise it", (span / policy.step) + 1, api::kMaxElasticSizes));
}

}  // namespace

std::optional<api::FieldError> CheckJob(const api::TrainJob& job) {
  if (!job.errors.empty()) return job.errors.front();
  const api::TrainJobSpec& spec = job.spec;
  Checker check;
  check.DnsLabel(job.meta.name, "metadata.name", kMaxNameLength);
  check.Require(!spec.runtime_ref.name.empty(), "spec.runtimeRef.name", "is empty; name a runtime");
  check.Require(spec.runtime_ref.api_group == api::kTrainerGroup, "spec.runtimeRef.apiGroup",
                "must be trainer.kubeflow.org");
  check.Require(spec.runtime_ref.kind == api::kRuntimeKind || spec.runtime_ref.kind == api::kClusterRuntimeKind,
                "spec.runtimeRef.kind", "must be ClusterTrainingRuntime or TrainingRuntime");
  check.Range(spec.trainer.num_nodes, "spec.trainer.numNodes", 1, api::kMaxWorkers);
  if (spec.trainer.elastic) CheckElasticPolicy(*spec.trainer.elastic, check);
  if (const auto& count = spec.trainer.num_proc_per_node) check.Range(count->number, "spec.trainer.numProcPerNode", 1);
  CheckInitializer(spec.initializers.dataset, "spec.initializer.dataset", check);
  CheckInitializer(spec.initializers.model, "spec.initializer.model", check);
  for (const api::JobPatch& patch : spec.overrides.patches) {
    check.Require(!patch.jobs.empty(), patch.spec_path, "changes no job; name one in targetJobs");
    check.Range(patch.pod.spec.grace_period_seconds, patch.spec_path + ".terminationGracePeriodSeconds", 0, INT64_MAX);
  }
  const auto at_most = [&](size_t size, std::string_view path, size_t limit, std::string_view unit) {
    check.Require(size <= limit, path, fmt::format("takes at most {} {}", limit, unit));
  };
  at_most(spec.trainer.image.size(), "spec.trainer.image", 500, "characters");
  at_most(spec.trainer.env.size(), "spec.trainer.env", 128, "variables");
  at_most(spec.trainer.command ? spec.trainer.command->size() : 0, "spec.trainer.command", 128, "words");
  at_most(spec.trainer.args ? spec.trainer.args->size() : 0, "spec.trainer.args", 128, "words");
  check.Env(spec.trainer.env, "spec.trainer.env");
  check.Resources(spec.trainer.resources_per_node, "spec.trainer.resourcesPerNode");
  at_most(spec.trainer.claims_per_node.size(), "spec.trainer.resourceClaimsPerNode", 32, "claims");
  std::set<std::string_view> claims;
  for (size_t i = 0; const api::PodClaim& claim : spec.trainer.claims_per_node) {
    check.Require(claims.insert(claim.name.empty() ? claim.template_name : claim.name).second,
                  fmt::format("spec.trainer.resourceClaimsPerNode[{}]", i),
                  "repeats an earlier claim; give it a name of its own");
    check.Require(!claim.template_name.empty() && claim.rest.json.empty(),
                  fmt::format("spec.trainer.resourceClaimsPerNode[{}]", i++),
                  "needs a resourceClaimTemplateName, and beside that takes only a name");
  }
  check.Range(spec.active_deadline_seconds, "spec.activeDeadlineSeconds", 1, kMaxDeadlineSeconds);
  check.Range(spec.ttl_seconds_after_finished, "spec.ttlSecondsAfterFinished", 0);
  check.Require(
      !api::NamesThirdManager(spec) || (spec.managed_by.contains('/') && !spec.managed_by.starts_with("shunter")),
      "spec.managedBy", "must be shunter.dev/controller, or another controller's name in that form");
  for (const auto& [key, value] : job.meta.annotations) {
    if (!key.starts_with("shunter.")) continue;
    // Ignoring it would run the job with no GPUs, in the wrong tier or with no time limit.
    const std::string lower = Lower(key);
    std::string meant(api::kAcceleratorsAnnotation);
    if (lower.contains("/tier")) meant = api::kTierAnnotation;
    if (lower.contains("/progr")) meant = api::kProgressAnnotation;
    if (lower.contains("time") && lower.contains("lim")) meant = api::kTimeLimitAnnotation;
    const bool unrelated = meant == api::kAcceleratorsAnnotation && Nearest(key, {meant}, 1).empty();
    check.Require(key == meant || unrelated, "metadata.annotations." + key,
                  fmt::format("is unknown; did you mean {}?", meant));
  }
  const std::string_view progress = api::ValueOf(job.meta.annotations, api::kProgressAnnotation);
  check.Require(progress.empty() || progress == "true" || progress == "false",
                fmt::format("metadata.annotations.{}", api::kProgressAnnotation), R"(must be "true" or "false")");
  check.Order(spec);
  check.Placement(spec.placement);
  check.Recovery(spec.recovery);
  return check.error();
}

}  // namespace shunter::render
