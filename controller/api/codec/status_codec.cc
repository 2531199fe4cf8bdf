// A TrainJob's status. Lists with an entry for each rank are packed into text, which keeps a large job's status
// small and quick for the API server to check.
#include <fmt/core.h>

#include "api/codec/mappings.h"
#include "api/policy.h"
#include "base/text.h"

namespace shunter::api {

std::span<const std::string_view> NamesOf(Phase /*phase*/) { return kPhaseNames; }
std::span<const std::string_view> NamesOf(Cause /*cause*/) { return kCauseNames; }

std::span<const std::string_view> NamesOf(Stage /*stage*/) {
  static constexpr auto kNames = std::to_array<std::string_view>({"Waiting", "Starting", "Running", "Stopping"});
  return kNames;
}

std::span<const std::string_view> NamesOf(Sequel /*sequel*/) {
  static constexpr auto kNames = std::to_array<std::string_view>({"SamePlacement", "BestChoice", "Failure"});
  return kNames;
}

namespace {

// A rank, a count of ranks or a generation.
std::optional<int> ParseCount(std::string_view text, int limit = kMaxWorkers) {
  const auto number = ParseInteger(text);
  if (!number || *number < 0 || *number > limit) return std::nullopt;
  return static_cast<int>(*number);
}

// "node-a*2,node-b"
std::vector<std::string> Pack(const NodePlan& plan) {
  std::vector<std::string> runs;
  for (size_t start = 0, end = 0; start < plan.nodes.size(); start = end) {
    while (end < plan.nodes.size() && plan.nodes[end] == plan.nodes[start]) ++end;
    runs.push_back(end - start == 1 ? plan.nodes[start] : fmt::format("{}*{}", plan.nodes[start], end - start));
  }
  return runs;
}

bool Unpack(std::string_view run, NodePlan& plan) {
  constexpr size_t kMaxNodeName = 253;
  const auto parts = Split(run, '*');
  if (!parts.empty() && parts[0].size() > kMaxNodeName) return false;
  const auto length = parts.size() == 2 ? ParseCount(parts[1]) : std::optional(1);
  if (parts.empty() || parts.size() > 2 || !length || std::ssize(plan.nodes) + *length > kMaxWorkers) return false;
  plan.nodes.insert(plan.nodes.end(), static_cast<size_t>(*length), std::string(parts[0]));
  return true;
}

// "0-2,7"
std::vector<std::string> Pack(const RankSet& ranks) {
  std::vector<std::string> ranges;
  for (auto next = ranks.begin(); next != ranks.end();) {
    const int first = *next;
    int last = first;
    for (++next; next != ranks.end() && *next == last + 1; ++next) ++last;
    ranges.push_back(first == last ? std::to_string(first) : fmt::format("{}-{}", first, last));
  }
  return ranges;
}

bool Unpack(std::string_view range, RankSet& ranks) {
  const auto ends = Split(range, '-');
  if (ends.empty() || ends.size() > 2) return false;
  const auto first = ParseCount(ends.front());
  const auto last = ParseCount(ends.back());
  if (!first || !last || *first > *last) return false;
  // In order, or a short text could count to the limit again and again.
  if (!ranks.empty() && *first <= *ranks.rbegin()) return false;
  for (int rank = *first; rank <= *last; ++rank) ranks.insert(rank);
  return true;
}

// "3:2,5:4", as rank and generation.
std::vector<std::string> Pack(const std::map<int, int>& generations) {
  std::vector<std::string> pairs;
  pairs.reserve(generations.size());
  for (const auto& [rank, generation] : generations) pairs.push_back(fmt::format("{}:{}", rank, generation));
  return pairs;
}

bool Unpack(std::string_view pair, std::map<int, int>& generations) {
  const auto parts = Split(pair, ':');
  if (parts.size() != 2) return false;
  const auto rank = ParseCount(parts[0]);
  const auto generation = ParseCount(parts[1], INT32_MAX);
  return rank && generation && generations.emplace(*rank, *generation).second;
}

template <typename T>
struct Packed {
  T& list;
  bool empty() const { return list == T{}; }
};

template <typename T>
void Transfer(const Value& value, Packed<T>& packed) {
  std::string text = Join(Pack(packed.list), ",");
  value.Scalar(text);
  if (!value.reading()) return;
  for (const std::string_view part : Split(text, ',')) {
    if (!Unpack(part, packed.list)) return value.Fail(fmt::format("has the malformed part \"{}\"", Head(part, 60)));
  }
}

template <typename T>
void MapPacked(Fields& field, std::string_view key, T& list) {
  Packed<T> packed{list};
  field(key, packed);
}

}  // namespace

// Every mapping here ignores unknown members, so that a status which a later release extended still opens.

void Map(Fields& field, Placement& placement) {
  field("choice", placement.choice);
  field("accelerator", placement.accelerator);
  field("count", placement.count);
  field("numNodes", placement.num_nodes);
  field("pool", placement.pool);
  field("tier", placement.tier);
  field("reservation", placement.reservation);
  field.IgnoreRest();
}

void Map(Fields& field, Failure& failure) {
  field("rank", failure.rank);
  field("job", failure.job);
  field("node", failure.node);
  field("exitCode", failure.exit_code);
  field("reason", failure.reason);
  field("logTail", failure.log_tail);
  field("time", failure.time);
  field.IgnoreRest();
}

void Map(Fields& field, AttemptRecord& record) {
  field("attempt", record.attempt);
  field("startTime", record.start_time);
  field("endTime", record.end_time);
  field("accelerator", record.accelerator);
  field("cause", record.cause);
  field("counted", record.counted);
  field("message", record.message);
  field("failures", record.failures);
  field.IgnoreRest();
}

void Map(Fields& field, Condition& condition) {
  field("type", condition.type);
  field("status", condition.status);
  field("reason", condition.reason);
  field("message", condition.message);
  field("lastTransitionTime", condition.last_transition);
  field.IgnoreRest();
}

void Map(Fields& field, ReplicatedJobStatus& job) {
  field("name", job.name);
  field("ready", job.ready);
  field("succeeded", job.succeeded);
  field("failed", job.failed);
  field("active", job.active);
  field("suspended", job.suspended);
  field.IgnoreRest();
}

void Map(Fields& field, StockOut& stock_out) {
  field("until", stock_out.until);
  field.Sparse("verified", stock_out.verified);
  field.IgnoreRest();
}

void Map(Fields& field, CoolDown& cool_down) {
  field("pool", cool_down.pool);
  field("accelerator", cool_down.accelerator);
  field("until", cool_down.until);
  // Format 1 stored only a flag.
  bool out_of_stock = false;
  field.Sparse("outOfStock", out_of_stock);
  if (out_of_stock) cool_down.stock_out = {cool_down.until};
  field("stockOut", cool_down.stock_out);
  field.Sparse("growthOnly", cool_down.growth_only);
  field.IgnoreRest();
}

void Map(Fields& field, AvoidedNode& node) {
  field("name", node.name);
  field("until", node.until);
  field.Sparse("excluded", node.excluded);
  field.IgnoreRest();
}

void Map(Fields& field, Charge& charge) {
  field("reservation", charge.reservation);
  field("uid", charge.uid);
  field("devices", charge.devices);
  field("end", charge.end);
  field.IgnoreRest();
}

void Map(Fields& field, Admission& admission) {
  field("number", admission.number);
  field("time", admission.time);
  field.Sparse("tier", admission.tier);
  field.Sparse("priority", admission.priority);
  field("charges", admission.charges);
  field.IgnoreRest();
}

void Map(Fields& field, Victim& victim) {
  field("job", victim.job);
  field("admission", victim.admission);
  field("admitted", victim.admitted);
  field.IgnoreRest();
}

void Map(Fields& field, FatalRule& rule) {
  field("reason", rule.reason);
  field("field", rule.field);
  field.IgnoreRest();
}

void Map(Fields& field, InternalStatus& internal) {
  field("version", internal.version);
  field("stage", internal.stage);
  field("sequel", internal.sequel);
  field("fatalRule", internal.fatal_rule);
  field("runtimeHash", internal.runtime_hash);
  field("trainerHash", internal.trainer_hash);
  field("choiceKey", internal.choice_key);
  field("ranOn", internal.ran_on);
  MapPacked(field, "plan", internal.plan);
  field.Sparse("unpinned", internal.unpinned);
  field.Sparse("loose", internal.loose);
  field.Sparse("scalingUp", internal.scaling_up);
  field.Sparse("gated", internal.gated);
  field("ungatedAt", internal.ungated_at);
  field.Sparse("generation", internal.generation);
  MapPacked(field, "replaced", internal.replaced);
  field.Sparse("inPlace", internal.in_place);
  MapPacked(field, "succeeded", internal.succeeded);
  if (field.reading() || internal.companions > 0) field.InRange("companions", internal.companions, 0, kMaxWorkers);
  MapPacked(field, "steps", internal.steps);
  MapPacked(field, "stepsDone", internal.steps_done);
  field.Sparse("stepsRan", internal.steps_ran);
  field("firstQueued", internal.first_queued);
  field("waitingSince", internal.waiting_since);
  field("resumed", internal.resumed);
  field("attemptStarted", internal.attempt_started);
  field("runningSince", internal.running_since);
  field("causeAwaitedSince", internal.cause_awaited_since);
  field("restartingSince", internal.restarting_since);
  field("notBefore", internal.not_before);
  field.Sparse("rapidRestarts", internal.rapid_restarts);
  field.Sparse("setbacks", internal.setbacks);
  field.Sparse("startTimeouts", internal.start_timeouts);
  field.Sparse("restored", internal.restored);
  field("coolDowns", internal.cool_downs);
  field("avoidedNodes", internal.avoided_nodes);
  field("quota", internal.quota);
  field.Sparse("admission", internal.admission);
  field("victims", internal.victims);
  field("met", internal.met);
  field.IgnoreRest();
}

void Map(Fields& field, TrainJobStatus& status) {
  field("phase", status.phase);
  field("reason", status.reason);
  field("message", status.message);
  field("ready", status.ready);
  field("placement", status.placement);
  field("attempt", status.attempt);
  field("restarts", status.restarts);
  field("history", status.history);
  field("startTime", status.start_time);
  field("completionTime", status.completion_time);
  field("observedGeneration", status.observed_generation);
  field("jobsStatus", status.jobs_status);
  field("ignoredFields", status.ignored_fields);
  field("conditions", status.conditions);
  field("trainerStatus", status.trainer_status);
  field("internal", status.internal);
  field.IgnoreRest();
}

}  // namespace shunter::api
