// From the flags of `submit` and `rerun` to a job. No I/O.
#pragma once

#include "api/manifest.h"
#include "api/runtime.h"
#include "cli/commands.h"
#include "cli/jobs/code.h"

namespace shunter::cli {

// What the flags refer to.
struct EditInputs {
  api::Runtime runtime;
  std::vector<api::EnvVar> env;  // From --env and --secret.
  std::optional<Code> code;
};

// An error names the flag.
Result<void> ApplyFlags(const JobFlags& flags, const EditInputs& inputs, api::JobManifest& job);

// Under every choice.
Result<void> SetVariable(const api::EnvVar& variable, api::JobManifest& job);

// What the kubelet turns back into the text, with no variable filled in. An error reads on from the flag.
Result<std::string> Literal(std::string_view text);

// The name of the job's ConfigMap from --code, or empty text.
std::string CodeOf(const api::JobManifest& job);

// The error, under the flag that sets its field if there is one.
std::string DescribeByFlag(const api::FieldError& error);

}  // namespace shunter::cli
