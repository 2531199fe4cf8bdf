#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "api/pod.h"

// The JobSet that a runtime embeds, and the Jobs in that. `unread` lists the fields that are set and have no effect.
namespace shunter::api {

struct ExitCodeMatch {
  enum class Operator : uint8_t { kIn, kNotIn };
  std::string container;
  Operator op = Operator::kIn;
  std::vector<int> values;
};

struct ConditionMatch {
  std::string type;
  std::string status = "True";
};

struct PodFailureRule {
  enum class Action : uint8_t { kCount, kIgnore, kFailJob, kFailIndex };
  Action action = Action::kCount;
  std::optional<ExitCodeMatch> exit_codes;
  std::vector<ConditionMatch> conditions;
};

struct JobSpec {
  std::optional<int> parallelism;
  std::optional<int> backoff_limit;
  std::optional<int64_t> active_deadline_seconds;
  std::vector<PodFailureRule> pod_failure_rules;
  Pod pod;
  std::vector<std::string> unread;
};

struct JobTemplate {
  ObjectMeta meta;
  JobSpec spec;
};

struct JobDependency {
  enum class Status : uint8_t { kReady, kComplete };
  std::string name;
  Status status = Status::kReady;
};

struct ReplicatedJob {
  std::string name;
  std::string group = "default";
  int replicas = 1;
  std::vector<JobDependency> depends_on;
  JobTemplate job;
};

struct FailureRule {
  enum class Action : uint8_t { kFail, kRestart, kRestartFree, kRestartJob, kRestartJobFree };
  Action action = Action::kRestart;
  std::vector<std::string> jobs;
  std::vector<std::string> reasons;
  std::vector<std::string> message_patterns;
};

struct FailurePolicy {
  std::optional<int> max_restarts;
  std::string restart_strategy;
  std::vector<FailureRule> rules;
};

struct SuccessPolicy {
  enum class Operator : uint8_t { kAll, kAny };
  Operator op = Operator::kAll;
  std::vector<std::string> jobs;
};

struct StartupPolicy {
  enum class Order : uint8_t { kAny, kInOrder };
  Order order = Order::kAny;
};

struct Network {
  bool dns_hostnames = true;
  std::string subdomain;
  bool publish_not_ready = true;
};

struct Coordinator {
  std::string job;
  int job_index = 0;
  int pod_index = 0;
};

struct ClaimPolicy {
  enum class Retention : uint8_t { kDelete, kRetain };
  std::vector<Claim> templates;
  Retention when_deleted = Retention::kDelete;
};

struct JobSetSpec {
  std::vector<ReplicatedJob> replicated_jobs;
  std::optional<FailurePolicy> failure_policy;
  SuccessPolicy success_policy;
  StartupPolicy startup_policy;
  Network network;
  std::optional<Coordinator> coordinator;
  std::vector<ClaimPolicy> claim_policies;
  std::vector<std::string> unread;
};

struct JobSetTemplate {
  ObjectMeta meta;
  JobSetSpec spec;
};

}  // namespace shunter::api
