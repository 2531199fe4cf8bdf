// A runtime's framework and JobSet. Only the framework is ever written.
#include <algorithm>
#include <array>

#include "api/codec/mappings.h"
#include "api/runtime.h"
#include "base/text.h"

namespace shunter::api {
namespace {

// Lists the member if it is set to anything but `harmless`, which is JSON.
void Unread(Fields& field, std::string_view key, std::vector<std::string>& unread, std::string_view harmless = "") {
  Opaque value;
  field(key, value);
  if (!value.json.empty() && value.json != harmless) unread.emplace_back(key);
}

}  // namespace

auto NamesOf(ExitCodeMatch::Operator /*op*/) { return std::to_array<std::string_view>({"In", "NotIn"}); }

auto NamesOf(PodFailureRule::Action /*action*/) {
  return std::to_array<std::string_view>({"Count", "Ignore", "FailJob", "FailIndex"});
}

auto NamesOf(JobDependency::Status /*status*/) { return std::to_array<std::string_view>({"Ready", "Complete"}); }

auto NamesOf(FailureRule::Action /*action*/) {
  return std::to_array<std::string_view>({"FailJobSet", "RestartJobSet", "RestartJobSetAndIgnoreMaxRestarts",
                                          "RestartJob", "RestartJobAndIgnoreMaxRestarts"});
}

auto NamesOf(SuccessPolicy::Operator /*op*/) { return std::to_array<std::string_view>({"All", "Any"}); }

auto NamesOf(StartupPolicy::Order /*order*/) { return std::to_array<std::string_view>({"AnyOrder", "InOrder"}); }

auto NamesOf(ClaimPolicy::Retention /*retention*/) { return std::to_array<std::string_view>({"Delete", "Retain"}); }

auto NamesOf(ProcessCount::Word /*word*/) { return std::to_array<std::string_view>({"auto", "cpu", "gpu"}); }

void Transfer(const Value& value, ProcessCount& count) {
  if (!value.reading()) return count.number ? value.Scalar(*count.number) : Transfer(value, count.word);
  if (!value.IsText()) return value.Scalar(count.number.emplace());
  std::string text;
  value.Scalar(text);
  if (std::ranges::count(NamesOf(count.word), text) > 0) {
    Transfer(value, count.word);
  } else if (const auto number = ParseInteger(text); number && std::in_range<int>(*number)) {
    count.number = static_cast<int>(*number);
  } else {
    value.Fail("must be a number, auto, cpu or gpu");
  }
}

void Map(Fields& field, InjectionTarget& target) {
  field.Required("jobName", target.job);
  field.Required("containerNames", target.containers);
}

void Map(Fields& field, TorchPolicy& policy) {
  field("numProcPerNode", policy.processes);
  if (field.reading() || !policy.env_injection.empty()) field.Within("envInjection", "targets", policy.env_injection);
  field("elasticPolicy", policy.elastic);
}

void Map(Fields& field, MpiPolicy& policy) {
  field("numProcPerNode", policy.slots);
  field("mpiImplementation", policy.implementation);
  field("sshAuthMountPath", policy.ssh_path);
  field("runLauncherAsNode", policy.launcher_is_node);
}

void Map(Fields& /*field*/, NoOptions& /*policy*/) {}

void Map(Fields& field, MlPolicy& policy) {
  policy.present = true;
  field("numNodes", policy.num_nodes);
  field("torch", policy.torch);
  field("mpi", policy.mpi);
  field("jax", policy.jax);
  field("xgboost", policy.xgboost);
  field("flux", policy.flux);
}

void Map(Fields& field, PodGroupPolicy& policy) {
  field.Within("coscheduling", "scheduleTimeoutSeconds", policy.schedule_timeout_seconds);
  field.Within("volcano", "networkTopology", policy.network_topology);
}

void Map(Fields& field, ExitCodeMatch& match) {
  field("containerName", match.container);
  field.Required("operator", match.op);
  field.Required("values", match.values);
}

void Map(Fields& field, ConditionMatch& match) {
  field.Required("type", match.type);
  field("status", match.status);
}

void Map(Fields& field, PodFailureRule& rule) {
  field.Required("action", rule.action);
  field("onExitCodes", rule.exit_codes);
  field("onPodConditions", rule.conditions);
}

void Map(Fields& field, JobSpec& spec) {
  field("parallelism", spec.parallelism);
  field("backoffLimit", spec.backoff_limit);
  field("activeDeadlineSeconds", spec.active_deadline_seconds);
  field.Within("podFailurePolicy", "rules", spec.pod_failure_rules);
  field("template", spec.pod);
  // Trainer and JobSet overwrite the first two. No pod is replaced before it has gone, which meets either policy.
  for (const std::string_view key : {"completions", "suspend", "podReplacementPolicy"}) field.Skip(key);
  Unread(field, "completionMode", spec.unread, R"("Indexed")");
  Unread(field, "manualSelector", spec.unread, "false");
  Unread(field, "managedBy", spec.unread, R"("kubernetes.io/job-controller")");
  for (const std::string_view key :
       {"selector", "successPolicy", "backoffLimitPerIndex", "maxFailedIndexes", "ttlSecondsAfterFinished"}) {
    Unread(field, key, spec.unread);
  }
}

void Map(Fields& field, JobTemplate& job) {
  field("metadata", job.meta);
  field("spec", job.spec);
}

void Map(Fields& field, JobDependency& dependency) {
  field("name", dependency.name);
  field.Required("status", dependency.status);
}

void Map(Fields& field, ReplicatedJob& replicated) {
  field("name", replicated.name);
  field("groupName", replicated.group);
  field("replicas", replicated.replicas);
  field("dependsOn", replicated.depends_on);
  field("template", replicated.job);
}

void Map(Fields& field, FailureRule& rule) {
  field.Skip("name");
  field.Required("action", rule.action);
  field("targetReplicatedJobs", rule.jobs);
  field("onJobFailureReasons", rule.reasons);
  field("onJobFailureMessagePatterns", rule.message_patterns);
}

void Map(Fields& field, FailurePolicy& policy) {
  field("maxRestarts", policy.max_restarts);
  field("restartStrategy", policy.restart_strategy);
  field("rules", policy.rules);
}

void Map(Fields& field, SuccessPolicy& policy) {
  field.Required("operator", policy.op);
  field("targetReplicatedJobs", policy.jobs);
}

void Map(Fields& field, StartupPolicy& policy) { field.Required("startupPolicyOrder", policy.order); }

void Map(Fields& field, Network& network) {
  field("enableDNSHostnames", network.dns_hostnames);
  field("subdomain", network.subdomain);
  field("publishNotReadyAddresses", network.publish_not_ready);
}

void Map(Fields& field, Coordinator& coordinator) {
  field("replicatedJob", coordinator.job);
  field("jobIndex", coordinator.job_index);
  field("podIndex", coordinator.pod_index);
}

void Map(Fields& field, Claim& claim) {
  field("metadata", claim.meta);
  field("spec", claim.spec);
  for (const std::string_view key : {"apiVersion", "kind", "status"}) field.Skip(key);
}

void Map(Fields& field, ClaimPolicy& policy) {
  field("templates", policy.templates);
  field.Within("retentionPolicy", "whenDeleted", policy.when_deleted);
}

void Map(Fields& field, JobSetSpec& spec) {
  field("replicatedJobs", spec.replicated_jobs);
  field("failurePolicy", spec.failure_policy);
  field("successPolicy", spec.success_policy);
  field("startupPolicy", spec.startup_policy);
  field("network", spec.network);
  field("coordinator", spec.coordinator);
  field("volumeClaimPolicies", spec.claim_policies);
  field.Skip("suspend");  // Trainer overwrites it with the job's.
  Unread(field, "managedBy", spec.unread, R"("jobset.sigs.k8s.io/jobset-controller")");
  Unread(field, "ttlSecondsAfterFinished", spec.unread);
}

void Map(Fields& field, JobSetTemplate& job_set) {
  field("metadata", job_set.meta);
  field("spec", job_set.spec);
}

}  // namespace shunter::api
