#include <fmt/core.h>

#include "api/codec/mappings.h"
#include "api/progress.h"
#include "base/text.h"
#include "cli/explanation.h"

#include "lifecycle/failure/diagnosis.h"

namespace shunter::cli {

void Map(api::Fields& field, PoolVerdict& verdict) {
  field("pool", verdict.pool);
  field("accelerator", verdict.accelerator);
  field("verdict", verdict.verdict);
  field("message", verdict.message);
  field("reservations", verdict.reservations);
  field("victims", verdict.victims);
}

void Map(api::Fields& field, ChoiceReport& report) {
  field("choice", report.choice);
  field("request", report.request);
  field("count", report.count);
  field("numNodes", report.num_nodes);
  field("tier", report.tier);
  field("topology", report.topology);
  field.Always("pools", report.pools);
}

void Map(api::Fields& field, QueuePlace& place) {
  field("position", place.position);
  field("length", place.length);
  field("priority", place.priority);
  field("waitingSince", place.waiting_since);
  field("order", place.order);
  field.Sparse("otherTeamsAhead", place.other_teams_ahead);
  field("estimatedStart", place.estimated_start);
  field.Sparse("startIsPlanned", place.start_is_planned);
  field("wholeCluster", place.whole_cluster);
}

void Map(api::Fields& field, TimeUse& time) {
  field.Output("usedSeconds", int64_t{time.used.count()});
  field.Output("limitSeconds", int64_t{time.limit.count()});
}

void Map(api::Fields& field, Explanation& explanation) {
  api::TrainJobStatus& status = explanation.status;
  field("namespace", explanation.ns);
  field("name", explanation.name);
  field.Output("phase", std::string(status.phase ? NameOf(*status.phase) : ""));
  field("reason", status.reason);
  field("message", status.message);
  field("attempt", status.attempt);
  field("restarts", status.restarts);
  field("placement", status.placement);
  field("trainerStatus", status.trainer_status);
  field("goodput", status.goodput);
  field("ignoredFields", status.ignored_fields);
  field("victims", explanation.victims);
  field("time", explanation.time);
  field("queue", explanation.queue);
  field.Always("choices", explanation.choices);
  field.Always("history", status.history);
  field.Always("hidden", explanation.hidden);
  field("publishedAt", explanation.published);
}

namespace {

Colour ColourOf(api::Phase phase) {
  if (phase == api::Phase::kRunning || phase == api::Phase::kComplete) return Colour::kGreen;
  return phase == api::Phase::kFailed ? Colour::kRed : Colour::kYellow;
}

std::string DescribeEstimate(const QueuePlace& place, Time now) {
  if (!place.estimated_start) return "unknown: it waits for a job with no time limit, or for something other than room";
  if (*place.estimated_start <= now) return "now";
  return fmt::format("by {}, in {}; {}", FormatTime(*place.estimated_start),
                     FormatDuration(*place.estimated_start - now),
                     place.start_is_planned ? "its nodes are held for that against later jobs of its tier and priority"
                                            : "that is an estimate, and later jobs may still pass it");
}

std::string DescribeProgress(const api::Progress& progress, Time now, bool runs) {
  std::vector<std::string> parts;
  if (progress.percent) parts.push_back(fmt::format("{}%", *progress.percent));
  if (const auto end = progress.ExpectedEnd(); runs && end > now)
    parts.push_back(FormatDuration(*end - now) + " to go");
  for (const auto& [name, value] : progress.metrics) parts.push_back(OneLine(fmt::format("{}={}", name, value)));
  parts.push_back(fmt::format("reported {} ago", FormatDuration(std::max(now - *progress.updated, Duration()))));
  return Join(parts, ", ");
}

std::string DescribeJob(const Explanation& explanation, const Style& style) {
  const api::TrainJobStatus& status = explanation.status;
  std::vector<Row> rows = {{{"Job:"}, {explanation.ns + "/" + explanation.name}}};
  if (!status.phase) {
    rows.push_back({{"Phase:"}, {"none yet; is the operator running?", Colour::kRed}});
  } else {
    rows.push_back(
        {{"Phase:"}, {fmt::format("{} ({})", NameOf(*status.phase), OneLine(status.reason)), ColourOf(*status.phase)}});
    rows.push_back({{"Message:"}, {OneLine(status.message)}});
  }
  if (status.attempt > 0)
    rows.push_back(
        {{"Attempt:"}, {fmt::format("{}, with {} charged", status.attempt, Plural(status.restarts, "restart"))}});
  if (const auto& placement = status.placement) {
    rows.push_back({{"Tier:"}, {std::string(NameOf(placement->tier))}});
    if (!placement->reservation.empty()) rows.push_back({{"Reservation:"}, {OneLine(placement->reservation)}});
  }
  if (const auto& sizes = explanation.elastic)
    rows.push_back({{"Elastic:"},
                    {fmt::format("{} to {} workers, with {} borrowed now", sizes->min_nodes, sizes->max_nodes,
                                 status.internal.gang().borrowed)}});
  if (const auto& settled = explanation.settled) {
    rows.push_back({{"Next change:"},
                    {*settled > explanation.now ? fmt::format("it may grow or move up in {} (settleSeconds)",
                                                              FormatDuration(*settled - explanation.now))
                                                : "it grows or moves up once there are idle devices that it may use "
                                                  "and no job waits for, unless it is nearly done"}});
  }
  if (const api::Progress progress = api::ProgressIn(status.trainer_status); progress.updated)
    rows.push_back(
        {{"Progress:"}, {DescribeProgress(progress, explanation.now, status.phase == api::Phase::kRunning)}});
  if (const auto goodput = status.goodput)
    rows.push_back({{"Goodput:"}, {fmt::format("it has run for {:.1f}% of its time with devices", 100 * *goodput)}});
  if (const auto& time = explanation.time)
    rows.push_back(
        {{"Time:"},
         {fmt::format("{} used of a limit of {}", FormatDuration(time->used), FormatDuration(time->limit))}});
  for (const std::string& field : status.ignored_fields)
    rows.push_back({{"Ignoring:"}, {OneLine(field), Colour::kYellow}});
  if (!explanation.victims.empty()) rows.push_back({{"Evicting:"}, {OneLine(Join(explanation.victims, ", "))}});
  if (const auto& place = explanation.queue) {
    rows.push_back({{"Queue:"},
                    {fmt::format("{} of {}{}{}, since {}", place->position, place->length,
                                 place->whole_cluster ? "" : " in this namespace",
                                 place->priority ? fmt::format(", priority {}", *place->priority) : "",
                                 FormatTime(place->waiting_since))}});
    for (const std::string& term : place->order)
      rows.push_back({{&term == place->order.data() ? "Order:" : ""}, {term}});
    if (place->other_teams_ahead > 0) {
      rows.push_back(
          {{"Turn:"},
           {fmt::format("it waits for its team's turn, behind {} of teams that have used less; see `shunter teams`",
                        Plural(place->other_teams_ahead, "job"))}});
    }
    rows.push_back({{"Start:"}, {DescribeEstimate(*place, explanation.now)}});
  } else if (status.estimated_start) {
    rows.push_back({{"Start:"}, {DescribeEstimate({.estimated_start = status.estimated_start}, explanation.now)}});
  }
  return FormatTable(rows, style);
}

std::string DescribeChoices(const std::vector<ChoiceReport>& choices, const Style& style) {
  std::vector<Row> rows = {{{"CHOICE"}, {"REQUEST"}, {"WORKERS"}, {"POOL"}, {"VERDICT"}, {"WHY"}}};
  for (const ChoiceReport& report : choices) {
    std::string request =
        report.request.empty() ? "no devices" : fmt::format("{} x {}", report.count, OneLine(report.request));
    if (!report.topology.empty()) request += ":" + OneLine(report.topology);
    if (report.tier != api::RequestedTier::kGuaranteed) request += fmt::format(" ({})", NameOf(report.tier));
    for (const PoolVerdict& pool : report.pools.empty() ? std::vector<PoolVerdict>(1) : report.pools) {
      const bool good = pool.verdict == "Placed" || pool.verdict == "Fits";
      rows.push_back({{std::to_string(report.choice)},
                      {request},
                      {std::to_string(report.num_nodes)},
                      {Dashed(pool.pool)},
                      {Dashed(pool.verdict), good ? Colour::kGreen : Colour::kYellow},
                      {OneLine(pool.message)}});
    }
  }
  return FormatTable(rows, style);
}

std::string DescribeFailure(const api::Failure& failure, bool with_log, const Style& style) {
  std::string text =
      fmt::format("  {} on {}: {}{}\n", lifecycle::NameOfRank({failure.rank}, failure.job), Dashed(failure.node),
                  OneLine(failure.reason), failure.exit_code ? fmt::format(", exit code {}", *failure.exit_code) : "");
  if (!with_log) return text;
  const std::string log = Printable(Trim(failure.log_tail));
  for (const std::string_view line : Split(log, '\n'))
    text += style.Paint(fmt::format("    | {}", line), Colour::kDim) + "\n";
  return text;
}

std::string DescribeHistory(const std::vector<api::AttemptRecord>& history, const Style& style) {
  std::vector<Row> rows = {
      {{"ATTEMPT"}, {"ENDED"}, {"RAN"}, {"ACCELERATOR"}, {"CAUSE"}, {"COUNTED"}, {"WHAT HAPPENED"}}};
  const api::AttemptRecord* last_failed = nullptr;
  for (const api::AttemptRecord& record : history) {
    if (!record.failures.empty()) last_failed = &record;
    rows.push_back({{std::to_string(record.attempt)},
                    {FormatTime(record.end_time)},
                    {FormatDuration(record.end_time - record.start_time)},
                    {Dashed(record.accelerator)},
                    {std::string(NameOf(record.cause)), record.counted ? Colour::kRed : Colour::kNone},
                    {record.counted ? "yes" : "no"},
                    {OneLine(record.message)}});
  }
  std::string text = FormatTable(rows, style);
  if (last_failed == nullptr) return text;
  text += fmt::format("\nFailures in attempt {}, likeliest cause first:\n", last_failed->attempt);
  // The later ones are usually only the first one's echo.
  for (const api::Failure& failure : last_failed->failures)
    text += DescribeFailure(failure, &failure == last_failed->failures.data(), style);
  return text;
}

}  // namespace

std::string ToJson(const Explanation& explanation) { return api::Write(explanation); }

std::string ToText(const Explanation& explanation, const Style& style) {
  std::string text = DescribeJob(explanation, style);
  if (!explanation.choices.empty()) text += "\n" + DescribeChoices(explanation.choices, style);
  if (!explanation.status.history.empty()) text += "\n" + DescribeHistory(explanation.status.history, style);
  if (explanation.published) {
    if (explanation.queue)
      text += DescribePublication("The reason, place, start and verdicts are", *explanation.published, explanation.now);
  } else if (!explanation.hidden.empty() && !explanation.status.IsFinished()) {
    text += fmt::format(
        "\nYou may not list {} across the cluster, so verdicts may be missing. The message above is the operator's "
        "own.\n",
        Join(explanation.hidden, ", "));
  }
  return text;
}

}  // namespace shunter::cli
