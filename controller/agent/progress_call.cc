#include "agent/progress_call.h"

#include <algorithm>
#include <cstring>
#include <ctime>
#include <nlohmann/json.hpp>

#include "channel/messages.h"

namespace shunter::agent {
namespace {

using nlohmann::json;

// As RFC 3339 has it, with a zone.
bool IsTime(const std::string& text) {
  constexpr size_t kMaxTime = 64;
  std::tm parts{};
  const char* rest = strptime(text.c_str(), "%Y-%m-%dT%H:%M:%S", &parts);
  if (rest != nullptr) rest = strptime(rest + std::strspn(rest, ".0123456789"), "%z", &parts);
  return rest != nullptr && *rest == '\0' && text.size() <= kMaxTime &&
         (text.ends_with('Z') || text[text.size() - 3] == ':');
}

// Empty if nothing is wrong.
std::string_view MistakeIn(json& status) {
  const auto is_up_to = [](const json& number, uint64_t most) {
    return number.is_null() || (number.is_number_unsigned() && number.get<uint64_t>() <= most);
  };
  const auto is_metric = [](json& metric) {
    return metric.is_object() && metric["name"].is_string() && metric["value"].is_string();
  };
  if (!status.is_object()) return "trainerStatus must be an object";
  const auto* time = status["lastUpdatedTime"].get_ptr<const std::string*>();
  if (time == nullptr || !IsTime(*time))
    return "trainerStatus.lastUpdatedTime must be a time with its zone, such as 2027-01-31T10:00:00Z";
  if (!is_up_to(status["progressPercentage"], 100))
    return "trainerStatus.progressPercentage must be a whole number from 0 to 100";
  if (!is_up_to(status["estimatedRemainingSeconds"], INT32_MAX))
    return "trainerStatus.estimatedRemainingSeconds must be a whole number from 0";
  json& metrics = status["metrics"];
  const bool listed =
      metrics.is_null() || (metrics.is_array() && std::all_of(metrics.begin(), metrics.end(), is_metric));
  return listed ? "" : "trainerStatus.metrics must be a list, in which each has a name and a value as text";
}

std::string KeptOf(json& status) {
  constexpr size_t kOverhead = std::string_view(R"(,"metrics":[])").size();
  json kept;
  for (const char* key : {"lastUpdatedTime", "progressPercentage", "estimatedRemainingSeconds"}) {
    if (!status[key].is_null()) kept[key] = status[key];
  }
  size_t size = kept.dump().size() + kOverhead;
  for (json& given : status["metrics"]) {
    json metric = {{"name", given["name"]}, {"value", given["value"]}};
    const size_t more = metric.dump().size() + 1;
    if (size + more > channel::kMaxProgress) continue;
    size += more;
    kept["metrics"].push_back(std::move(metric));
  }
  return kept.dump();
}

}  // namespace

ProgressAnswer AnswerProgressCall(const std::string& body) {
  json call = json::parse(body, nullptr, /*allow_exceptions=*/false);
  if (!call.is_object()) return RefuseProgressCall(422, "Invalid", "the body must be a JSON object");
  json& status = call["trainerStatus"];
  if (status.is_null()) return {.body = body};
  if (const std::string_view mistake = MistakeIn(status); !mistake.empty())
    return RefuseProgressCall(422, "Invalid", mistake);
  return {.body = body, .progress = KeptOf(status)};
}

ProgressAnswer RefuseProgressCall(int code, std::string_view reason, std::string_view message) {
  const json status = {{"apiVersion", "v1"}, {"kind", "Status"}, {"status", "Failure"},
                       {"code", code},       {"reason", reason}, {"message", message}};
  return {code, status.dump()};
}

}  // namespace shunter::agent
