// A TrainJob's status. Lists with an entry for each rank are packed into text, which keeps a large job's status
// small and quick for the API server to check.
#include <fmt/core.h>
#include <algorithm>

#include "api/codec/mappings.h"
#include "api/policy.h"
#include "base/text.h"

namespace shunter::api {

std::span<const std::string_view> NamesOf(Phase /*phase*/) { return kPhaseNames; }
std::span<const std::string_view> NamesOf(Cause /*cause*/) { return kCauseNames; }

auto NamesOf(AfterStop /*sequel*/) {
  return std::to_array<std::string_view>({"SamePlacement", "BestChoice", "Failure"});
}

auto NamesOf(LimitNotice /*notice*/) { return std::to_array<std::string_view>({"None", "Near", "Passed"}); }

namespace {

// In the order of JobState's alternatives. A finished job is stored as Waiting, and its phase tells it apart.
enum class Stage : uint8_t { kWaiting, kStarting, kRunning, kStopping };

auto NamesOf(Stage /*stage*/) {
  return std::to_array<std::string_view>({"Waiting", "Starting", "Running", "Stopping"});
}

constexpr std::string_view kNodeToCome = "+";

// A rank, a count of ranks or a generation.
std::optional<int> ParseCount(std::string_view text, int limit = kMaxWorkers) {
  const auto number = ParseInteger(text);
  if (!number || *number < 0 || *number > limit) return std::nullopt;
  return static_cast<int>(*number);
}

// "node-a*2,node-b,+"
std::vector<std::string> Pack(const NodePlan& plan) {
  std::vector<std::string> runs;
  for (size_t start = 0, end = 0; start < plan.size(); start = end) {
    while (end < plan.size() && plan[end] == plan[start]) ++end;
    runs.push_back(plan[start].value_or(std::string(kNodeToCome)));
    if (end - start > 1) runs.back() += fmt::format("*{}", end - start);
  }
  return runs;
}

bool Unpack(std::string_view run, NodePlan& plan) {
  constexpr size_t kMaxNodeName = 253;
  const auto parts = Split(run, '*');
  if (!parts.empty() && parts[0].size() > kMaxNodeName) return false;
  const auto length = parts.size() == 2 ? ParseCount(parts[1]) : std::optional(1);
  if (parts.empty() || parts.size() > 2 || !length || std::ssize(plan) + *length > kMaxWorkers) return false;
  plan.insert(plan.end(), static_cast<size_t>(*length),
              parts[0] == kNodeToCome ? PlannedNode() : PlannedNode(parts[0]));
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

// As a number of its own units, which is left out while it has the usual value.
template <typename Units>
void MapDuration(Fields& field, std::string_view key, Units& value, Units usual = {}) {
  constexpr auto kLongest = Units(std::chrono::years(1000)).count();
  std::optional<int64_t> count = value == usual ? std::nullopt : std::optional<int64_t>(value.count());
  field(key, count);
  value = Units(std::clamp<int64_t>(count.value_or(usual.count()), -kLongest, kLongest));
}

}  // namespace

void Map(Fields& field, Placement& placement) {
  field("choice", placement.choice);
  field("accelerator", placement.accelerator);
  field("count", placement.count);
  field("numNodes", placement.num_nodes);
  field("pool", placement.pool);
  field("tier", placement.tier);
  field("reservation", placement.reservation);
}

void Map(Fields& field, Failure& failure) {
  field("rank", failure.rank);
  field("job", failure.job);
  field("node", failure.node);
  field("exitCode", failure.exit_code);
  field("reason", failure.reason);
  field("logTail", failure.log_tail);
  field("time", failure.time);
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
}

void Map(Fields& field, Condition& condition) {
  field("type", condition.type);
  field("status", condition.status);
  field("reason", condition.reason);
  field("message", condition.message);
  field("lastTransitionTime", condition.last_transition);
}

void Map(Fields& field, ReplicatedJobStatus& job) {
  field("name", job.name);
  field("ready", job.ready);
  field("succeeded", job.succeeded);
  field("failed", job.failed);
  field("active", job.active);
  field("suspended", job.suspended);
}

void Map(Fields& field, StockOut& stock_out) {
  field("until", stock_out.until);
  field.Sparse("verified", stock_out.verified);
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
}

void Map(Fields& field, AvoidedNode& node) {
  field("name", node.name);
  field("until", node.until);
  field.Sparse("excluded", node.excluded);
}

void Map(Fields& field, Charge& charge) {
  field("reservation", charge.reservation);
  field("uid", charge.uid);
  field("devices", charge.devices);
  field("end", charge.end);
}

void Map(Fields& field, Admission& admission) {
  field("number", admission.number);
  field("time", admission.time);
  field.Sparse("tier", admission.tier);
  field.Sparse("priority", admission.priority);
  field("charges", admission.charges);
  Seconds limit = admission.time_limit.value_or(Seconds());
  MapDuration(field, "timeLimitSeconds", limit);
  if (limit > Seconds()) admission.time_limit = limit;
  field("teamPriority", admission.team_priority);
  field.Sparse("failsAtLimit", admission.fails_at_limit);
  MapDuration(field, "graceSeconds", admission.grace, kDefaultGrace);
}

void Map(Fields& field, Victim& victim) {
  field("job", victim.job);
  field("admission", victim.admission);
  field("admitted", victim.admitted);
  MapDuration(field, "graceSeconds", victim.grace, kDefaultGrace);
  field.Sparse("guaranteed", victim.guaranteed);
}

void Map(Fields& field, Clock& clock) {
  MapDuration(field, "offsetMillis", clock.offset);
  field.Sparse("deviceMillis", clock.device_millis);
  MapDuration(field, "earlierMillis", clock.earlier);
  MapDuration(field, "ranMillis", clock.ran);
  field.Sparse("notice", clock.notice);
  if (field.reading() || clock.renewals > 0) field.InRange("renewals", clock.renewals, 0, INT32_MAX - 1);
  field("renewed", clock.renewed);
  field("evictedBy", clock.evicted_by);
}

void Map(Fields& field, FatalRule& rule) {
  field("reason", rule.reason);
  field("field", rule.field);
}

namespace {

// The members of every state lie side by side in `status.internal`.
void MapMembers(Fields& field, Gang& gang) {
  field("trainerHash", gang.trainer_hash);
  field("choiceKey", gang.choice_key);
  MapPacked(field, "plan", gang.nodes);
  field.Sparse("loose", gang.loose);
  field.Sparse("imex", gang.imex);
  if (field.reading() || gang.borrowed > 0) field.InRange("borrowed", gang.borrowed, 0, kMaxWorkers);
  field.Sparse("generation", gang.generation);
  MapPacked(field, "replaced", gang.replaced);
  field("inPlace", gang.in_place);
  MapPacked(field, "succeeded", gang.succeeded);
  if (field.reading() || gang.companions > 0) field.InRange("companions", gang.companions, 0, kMaxWorkers);
}

// Without a member that its state needs, a plan is dropped, and the job is then placed again.
template <typename T>
void MapNeeded(Fields& field, std::string_view key, T& member, Gang& gang) {
  if (!field.reading()) return field(key, member);
  std::optional<T> stored;
  field(key, stored);
  if (!stored) gang.nodes.clear();
  member = stored.value_or(member);
}

void MapAttempt(Fields& field, Gang& gang, Attempt& attempt) {
  MapMembers(field, gang);
  MapNeeded(field, "attemptStarted", attempt.started, gang);
  field("runningSince", attempt.running_since);
  field("causeAwaitedSince", attempt.cause_awaited_since);
}

void MapMembers(Fields& field, Waiting& waiting) {
  field("waitingSince", waiting.since);
  field.Sparse("holdsNodes", waiting.holds_nodes);
  // A gang that cannot be read shows that the status is not of this format, whatever its stage says.
  if (Gang none; field.reading()) MapMembers(field, none);
}

void MapMembers(Fields& field, Starting& starting) {
  MapAttempt(field, starting.gang, starting.attempt);
  field("victims", starting.victims);
  field.Sparse("scalingUp", starting.scaling_up);
  field.Sparse("gated", starting.gated);
  field("ungatedAt", starting.ungated_at);
}

void MapMembers(Fields& field, Running& running) { MapAttempt(field, running.gang, running.attempt); }

void MapMembers(Fields& field, Stopping& stopping) {
  MapMembers(field, stopping.gang);
  MapNeeded(field, "sequel", stopping.next, stopping.gang);
  field("fatalRule", stopping.fatal_rule);
}

void MapMembers(Fields& field, Finished& finished) { MapMembers(field, finished.gang); }

}  // namespace

void Map(Fields& field, InternalStatus& internal) {
  field("version", internal.version);
  Stage stage = internal.IsPlaced() ? static_cast<Stage>(internal.state.index()) : Stage::kWaiting;
  field("stage", stage);
  if (field.reading() && stage == Stage::kStarting) internal.state = Starting{};
  if (field.reading() && stage == Stage::kRunning) internal.state = Running{};
  if (field.reading() && stage == Stage::kStopping) internal.state = Stopping{};
  std::visit([&](auto& state) { MapMembers(field, state); }, internal.state);
  field("runtimeHash", internal.runtime_hash);
  field("ranOn", internal.ran_on);
  field("firstQueued", internal.first_queued);
  field("resumed", internal.resumed);
  field.Sparse("restored", internal.restored);
  field.Sparse("computeDomain", internal.compute_domain);
  field("met", internal.met);
  field.Sparse("admission", internal.admission);
  field.Sparse("clock", internal.clock);
  MapPacked(field, "steps", internal.steps.generations);
  MapPacked(field, "stepsDone", internal.steps.done);
  field.Sparse("stepsRan", internal.steps.ran);
  field("notBefore", internal.backoff.not_before);
  field("restartingSince", internal.backoff.restarting_since);
  field.Sparse("rapidRestarts", internal.backoff.rapid_restarts);
  field.Sparse("setbacks", internal.backoff.setbacks);
  field.Sparse("startTimeouts", internal.backoff.start_timeouts);
  field("coolDowns", internal.avoid.cool_downs);
  field("avoidedNodes", internal.avoid.nodes);
  field("quota", internal.avoid.quota);
  field.Sparse("unpinned", internal.avoid.pinning);
}

void Map(Fields& field, TrainJobStatus& status) {
  // So that a status which a later release extended still opens.
  field.IgnoreRest();
  field("phase", status.phase);
  field("reason", status.reason);
  field("message", status.message);
  field("ready", status.ready);
  field("placement", status.placement);
  field("attempt", status.attempt);
  field("restarts", status.restarts);
  field("history", status.history);
  field.Sparse("deviceSeconds", status.device_seconds);
  field("goodput", status.goodput);
  field("estimatedStart", status.estimated_start);
  field("startTime", status.start_time);
  field("completionTime", status.completion_time);
  field("observedGeneration", status.observed_generation);
  field("jobsStatus", status.jobs_status);
  field("ignoredFields", status.ignored_fields);
  field("conditions", status.conditions);
  field("trainerStatus", status.trainer_status);
  if (field.reading() && status.IsFinished()) status.internal.state = Finished{};
  field("internal", status.internal);
}

}  // namespace shunter::api
