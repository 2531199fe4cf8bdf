// The names of new jobs, and `--sweep`. No I/O.
#pragma once

#include "api/manifest.h"
#include "cli/commands.h"

namespace shunter::cli {

inline constexpr std::string_view kSweepLabel = "shunter.dev/sweep";
// Tells a job that an earlier run of the same sweep has made from another of its name.
inline constexpr std::string_view kSubmissionAnnotation = "shunter.dev/submission";

// After the command's script, such as "train", and then `unique`.
std::string DefaultName(const JobFlags& flags, std::string_view unique);
// "llama-r2" for "llama", or for "llama-r2" if that is not among the `taken`.
std::string RerunName(std::string_view original, const std::vector<std::string>& taken);

// One job for each combination. The same job and flags always give the same jobs, and adding a value renames none.
Result<std::vector<api::JobManifest>> ExpandSweep(const JobFlags& flags, api::JobManifest base);

}  // namespace shunter::cli
