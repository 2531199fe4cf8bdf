#include "channel/messages.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <tuple>

namespace shunter::channel {
namespace {

constexpr auto kVerbNames = std::to_array<std::string_view>({"status", "kill", "start", "exit"});
constexpr int64_t kMaxAge = std::chrono::milliseconds(std::chrono::years(100)).count();
constexpr int64_t kMaxExitCode = 255;

std::string Line(std::string_view name, int64_t value) {
  return std::string(name) + " " + std::to_string(value) + "\n";
}

class Lines {
 public:
  explicit Lines(std::string_view message) {
    const size_t gap = message.find("\n\n");
    valid_ = gap != std::string_view::npos;
    if (!valid_) return;
    head_ = message.substr(0, gap + 1);
    body_ = message.substr(gap + 2);
  }

  std::optional<std::string_view> Text(std::string_view name) const {
    for (std::string_view rest = head_; !rest.empty(); rest.remove_prefix(rest.find('\n') + 1)) {
      const std::string_view line = rest.substr(0, rest.find('\n'));
      if (line.starts_with(name) && line.substr(name.size()).starts_with(' ')) return line.substr(name.size() + 1);
    }
    return std::nullopt;
  }

  // A value that is no number from 0 to `most` spoils the whole message.
  std::optional<int64_t> Number(std::string_view name, int64_t most) {
    const auto text = Text(name);
    if (!text) return std::nullopt;
    int64_t number = 0;
    const auto [end, error] = std::from_chars(text->begin(), text->end(), number);
    if (error == std::errc() && end == text->end() && number >= 0 && number <= most) return number;
    valid_ = false;
    return std::nullopt;
  }

  int Count(std::string_view name) { return static_cast<int>(Number(name, INT32_MAX).value_or(0)); }
  std::chrono::milliseconds Age(std::string_view name) {
    return std::chrono::milliseconds(Number(name, kMaxAge).value_or(0));
  }

  bool valid() const { return valid_; }
  std::string_view body() const { return body_; }

 private:
  std::string_view head_;
  std::string_view body_;
  bool valid_ = false;
};

}  // namespace

std::string Encode(const Call& call) {
  return "verb " + std::string(kVerbNames.at(static_cast<size_t>(call.verb))) + "\n" + Line("attempt", call.attempt) +
         Line("output", call.wants_output ? 1 : 0) + "\n";
}

std::string Encode(const Report& report) {
  std::string message = Line("attempt", report.attempt) + Line("fence", report.fence) +
                        Line("alive", report.alive ? 1 : 0) + Line("quiet", report.since_activity.count());
  if (report.exit_code) message += Line("code", *report.exit_code) + Line("ended", report.since_exit.count());
  if (!report.progress.empty()) message += "progress " + report.progress + "\n";
  return message + "\n" + report.output;
}

std::optional<Call> DecodeCall(std::string_view message) {
  Lines lines(message);
  const auto* verb = std::ranges::find(kVerbNames, lines.Text("verb").value_or(""));
  if (verb == kVerbNames.end()) return std::nullopt;
  const Call call{static_cast<Verb>(verb - kVerbNames.begin()), lines.Count("attempt"), lines.Number("output", 1) == 1};
  return lines.valid() ? std::optional(call) : std::nullopt;
}

std::optional<Report> DecodeReport(std::string_view message) {
  Lines lines(message);
  Report report{.attempt = lines.Count("attempt"),
                .fence = lines.Count("fence"),
                .alive = lines.Number("alive", 1) != 0,  // Only a clear no confirms that all are dead.
                .since_activity = lines.Age("quiet")};
  if (const auto code = lines.Number("code", kMaxExitCode)) {
    report.exit_code = static_cast<int>(*code);
    report.since_exit = lines.Age("ended");
  }
  if (!lines.valid() || report.attempt == 0 || lines.body().size() > kMaxOutput) return std::nullopt;
  report.progress = lines.Text("progress").value_or("");
  if (report.progress.size() > kMaxProgress) return std::nullopt;
  report.output = lines.body();
  return report;
}

bool DifferInState(const Report& one, const Report& other) {
  const auto state = [](const Report& report) {
    return std::tie(report.attempt, report.fence, report.alive, report.exit_code);
  };
  return state(one) != state(other);
}

}  // namespace shunter::channel
