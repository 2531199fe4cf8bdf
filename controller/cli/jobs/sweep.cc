#include "cli/jobs/sweep.h"

#include <fmt/format.h>

#include "api/codec/codec.h"
#include "base/digest.h"
#include "base/text.h"
#include "cli/jobs/edits.h"

namespace shunter::cli {
namespace {

constexpr size_t kMaxSweepJobs = 1000;
// Leaves room for a suffix within the 63 characters of a name.
constexpr size_t kMaxStem = 56;

// Lower-case letters and digits, with a dash for each run of anything else between them.
std::string AsName(std::string_view text) {
  std::string name;
  for (const char letter : Lower(text)) {
    if (std::isalnum(static_cast<unsigned char>(letter)) != 0) {
      name += letter;
    } else if (!name.empty() && name.back() != '-') {
      name += '-';
    }
  }
  name.resize(std::min(name.size(), kMaxStem));
  if (name.ends_with('-')) name.pop_back();
  return name;
}

using Combination = std::vector<api::EnvVar>;

Result<std::vector<Combination>> CombinationsOf(const std::vector<std::string>& sweep) {
  std::vector<Combination> combinations(1);
  for (const std::string& text : sweep) {
    const auto refuse = [&](std::string_view why) { return Error(fmt::format("--sweep {}: {}", text, why)); };
    const size_t equals = text.find('=');
    const std::string name = text.substr(0, equals);
    const auto list = Literal(equals == std::string::npos ? "" : text.substr(equals + 1));
    if (!list) return refuse(list.error());
    const auto values = Split(*list, ',');
    if (name.empty() || values.empty() || std::ranges::count(values, "") > 0)
      return refuse("write a variable and its values, such as lr=1e-3,1e-4");
    if (std::ranges::count(combinations[0], name, &api::EnvVar::name) > 0)
      return refuse("repeats an earlier variable; list all its values at once");
    if (std::set(values.begin(), values.end()).size() < values.size()) return refuse("repeats a value; remove it");
    if (combinations.size() * values.size() > kMaxSweepJobs)
      return refuse(fmt::format("makes more than {} jobs; split the sweep", kMaxSweepJobs));
    for (const Combination& earlier : std::exchange(combinations, {})) {
      for (const std::string_view value : values)
        combinations.emplace_back(earlier).push_back({name, std::string(value)});
    }
  }
  return combinations;
}

}  // namespace

std::string DefaultName(const JobFlags& flags, std::string_view unique) {
  const auto script = std::ranges::find_if(flags.command, [](const std::string& word) {
    return (word.ends_with(".py") || word.ends_with(".sh")) && !word.contains(' ');
  });
  const std::string stem = script == flags.command.end()
                               ? ""
                               : AsName(Head(script->substr(0, script->size() - 3).substr(script->rfind('/') + 1), 30));
  return fmt::format("{}-{}", stem.empty() || stem[0] < 'a' ? "job" : stem, Sha256(unique).substr(0, 5));
}

std::string RerunName(std::string_view original, const std::vector<std::string>& taken) {
  const size_t mark = original.rfind("-r");
  const auto earlier = mark == std::string_view::npos ? std::nullopt : ParseInteger(original.substr(mark + 2));
  const bool is_rerun = earlier > 1 && earlier < INT32_MAX;
  for (int64_t run = is_rerun ? *earlier + 1 : 2;; ++run) {
    std::string name = fmt::format("{}-r{}", AsName(original.substr(0, is_rerun ? mark : original.size())), run);
    if (std::ranges::count(taken, name) == 0) return name;
  }
}

Result<std::vector<api::JobManifest>> ExpandSweep(const JobFlags& flags, api::JobManifest base) {
  const auto combinations = CombinationsOf(flags.sweep);
  if (!combinations) return Error(combinations.error());
  const std::string sweep = base.meta.name;
  base.meta.labels[std::string(kSweepLabel)] = sweep;
  if (flags.parallel) base.concurrency = {sweep, *flags.parallel};
  std::vector<api::JobManifest> jobs;
  for (const Combination& combination : *combinations) {
    api::JobManifest& job = jobs.emplace_back(base);
    std::string readable = sweep;
    std::string exact = sweep;
    for (const api::EnvVar& variable : combination) {
      if (auto set = SetVariable(variable, job); !set) return Error(set.error());
      readable += "-" + variable.value;
      exact += fmt::format(",{}={}", variable.name, variable.value);
    }
    job.meta.name = fmt::format("{}-{}", AsName(readable), Sha256(exact).substr(0, 6));
    const std::string submission = Sha256(api::Encode(job)).substr(0, 16);
    job.meta.annotations[std::string(kSubmissionAnnotation)] = submission;
  }
  return jobs;
}

}  // namespace shunter::cli
