#include "cli/jobs/pod_log.h"

#include <nlohmann/json.hpp>

#include "api/codec/codec.h"
#include "api/codec/fields.h"
#include "cli/jobs/log_cursor.h"
#include "kube/clock.h"
#include "manager/api_resources.h"

namespace shunter::cli {
namespace {

// A connection that has died in silence costs no more than this.
constexpr Seconds kLongestLogRequest{60};
constexpr Duration kLogRetry{250};
// In a row, for a log that has ended. An API server that is away is waited for longer than a kubelet that refuses.
constexpr int kMaxLogRefusals = 4;
constexpr int kMaxLogOutages = 240;

kube::Request RequestForLog(const LogSource& source, std::optional<Time> since, bool follow) {
  kube::Request request{.path = manager::resource::Pods().ObjectPath(source.worker.ns, source.worker.name, "log"),
                        .query = {{"container", source.container}, {"timestamps", "true"}},
                        .timeout = kLongestLogRequest};
  if (follow) request.query.emplace_back("follow", "true");
  if (since) request.query.emplace_back("sinceTime", FormatTime(*since));
  return request;
}

}  // namespace

std::optional<LogSource> DecodeLogSource(const nlohmann::json& pod) {
  const auto observed = api::DecodePod(pod);
  if (!observed || !observed->worker) return std::nullopt;
  return LogSource{*observed->worker,
                   api::At<std::string>(pod, "metadata", "annotations", "kubectl.kubernetes.io/default-container")};
}

Result<void> ReadLog(kube::Client& client, const LogSource& source, const std::atomic<bool>& ended,
                     const std::function<void(const std::vector<std::string>&)>& print, const std::stop_token& stop) {
  LogCursor cursor;
  // As of the last request that the server ended itself. A proxy may do that too, so it is not yet the log's end.
  std::optional<std::vector<std::string>> last_line;
  for (int failures = 0; !stop.stop_requested();) {
    const bool last_request = ended;
    const auto read = [&](std::string_view piece) {
      const std::vector<std::string> lines = cursor.Feed(piece);
      if (lines.empty()) return true;
      last_line.reset();
      failures = 0;
      print(lines);
      return true;
    };
    const kube::Response response = client.Stream(RequestForLog(source, cursor.Resume(), !last_request), read, stop);
    if (std::vector<std::string> rest = response.ok() ? LogCursor(cursor).Finish() : std::vector<std::string>();
        response.ok() && (!rest.empty() || !last_line))
      last_line = std::move(rest);
    const bool hopeless =
        response.IsNotFound() || response.IsForbidden() ||
        (last_request && !response.ok() && ++failures >= (response.code == 0 ? kMaxLogOutages : kMaxLogRefusals));
    if (hopeless && !last_line) return Error(response.IsNotFound() ? "its pod is gone" : response.message);
    if (hopeless || (response.ok() && last_request)) break;
    if (response.failure != kube::Failure::kTimedOut) kube::Sleep(kLogRetry, stop);
  }
  if (last_line) print(*last_line);
  return {};
}

}  // namespace shunter::cli
