#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/time.h"

namespace shunter::kube {

// A collection that the API server serves. The core group is "". An empty namespace stands for a cluster-scoped
// resource, or for all namespaces.
struct Resource {
  std::string group;
  std::string version;
  std::string plural;

  std::string CollectionPath(std::string_view ns = {}) const;
  std::string ObjectPath(std::string_view ns, std::string_view name, std::string_view subresource = {}) const;
  // As RBAC and kubectl name it: "pods", "leases.coordination.k8s.io".
  std::string Name() const;
};

// Names and values, not yet escaped.
using Query = std::vector<std::pair<std::string, std::string>>;

// Label and field selectors in kubectl's syntax. Empty ones select everything.
struct Selector {
  std::string labels;
  std::string fields;

  Query AsQuery() const;
};

inline constexpr const char* kJson = "application/json";
inline constexpr const char* kMergePatch = "application/merge-patch+json";
inline constexpr const char* kStrategicMergePatch = "application/strategic-merge-patch+json";

struct Request {
  std::string method = "GET";
  std::string path;  // Already escaped, as Resource gives it.
  Query query;
  std::string body;
  std::string content_type = kJson;
  std::string accept = kJson;
  Duration timeout = Seconds(30);  // For the whole call, retries included.

  // The path with the escaped query.
  std::string Target() const;
};

// Why a call has no HTTP answer.
enum class Failure : uint8_t {
  kNone,
  // The server received nothing.
  kInvalid,          // The request cannot be put on the wire.
  kCredentials,      // A credential file or plugin failed.
  kUnreachable,      // No connection could be made.
  kCertificate,      // One side refused the other's certificate.
  kStaleConnection,  // The connection was found closed while the request was being written.
  // The server may have acted.
  kBroken,
  kTimedOut,
  kCancelled,
};

struct Response {
  int code = 0;         // 0: no whole HTTP answer, and `failure` says why.
  std::string body;     // Not parsed when the call succeeded.
  std::string reason;   // Of a failure's Status, such as "AlreadyExists".
  std::string message;  // One line; set for every failure.
  Failure failure = Failure::kNone;
  std::optional<Seconds> retry_after;

  bool ok() const { return code >= 200 && code < 300; }

  bool IsUnauthorized() const { return code == 401; }
  bool IsForbidden() const { return code == 403; }
  bool IsNotFound() const { return code == 404; }
  bool IsAlreadyExists() const { return code == 409 && reason == "AlreadyExists"; }
  // A stale resourceVersion or a failed precondition.
  bool IsConflict() const { return code == 409 && !IsAlreadyExists(); }
  // The object itself was refused, so sending it again cannot help.
  bool IsInvalid() const { return code == 400 || code == 413 || code == 422; }
  bool IsThrottled() const { return code == 429; }
  bool IsBadCertificate() const { return failure == Failure::kCertificate; }
  // The server is down, or the way to it is.
  bool IsUnreachable() const {
    return failure == Failure::kUnreachable || failure == Failure::kStaleConnection || failure == Failure::kBroken ||
           failure == Failure::kTimedOut;
  }
  // A write that failed like this may still have been applied.
  bool OutcomeUnknown() const {
    return code >= 500 || failure == Failure::kBroken || failure == Failure::kTimedOut ||
           failure == Failure::kCancelled;
  }
};

inline Response NoAnswer(Failure failure, std::string message) {
  return {.message = std::move(message), .failure = failure};
}

}  // namespace shunter::kube
