#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "kube/request.h"
#include "sim/value.h"
#include "timeline.h"

namespace shunter::faults {

// A collection, or with a name one object.
struct Address {
  std::string plural;
  std::string ns;
  std::string name;
  bool status = false;

  static Address OfPath(std::string_view path);
  static Address Of(const std::string& plural, const sim::Value& object);
};

// The first document of a YAML text.
sim::Value Manifest(const std::string& text);

// The API server's store: resource versions, preconditions, the status subresource, merge patches, graceful deletion
// of pods, and the garbage collector. It checks no schema, and knows no finalizer.
class ApiServer {
 public:
  struct Change {
    std::string plural;
    std::string type;  // As a watch names it.
    sim::Value object;
    int64_t version = 0;
    Instant time;
  };
  using Objects = std::map<std::string, sim::Value>;  // By "namespace/name".

  explicit ApiServer(Timeline& timeline) : timeline_(timeline) {}

  // Any call but a watch.
  kube::Response Serve(const kube::Request& request);

  // For everyone but the operator. They throw if they are refused. `patch` is JSON.
  void Create(const sim::Value& object);
  // Puts it back as it was stored, with its UID and its status.
  void Restore(nlohmann::json object);
  void Patch(const Address& address, const std::string& patch);
  void Delete(const Address& address, bool force = false);

  // Absent if there is none.
  sim::Value Find(const Address& address) const;
  const Objects& All(const std::string& plural) { return objects_[plural]; }
  const std::map<std::string, Objects>& objects() const { return objects_; }
  // Every change so far. The one at index N made version N + 1.
  const std::vector<Change>& changes() const { return changes_; }

  std::map<std::string, std::string> logs;  // By the pod's name. The others' kubelets do not answer.
  // May change or refuse a pod that the operator sends.
  std::function<std::optional<kube::Response>(nlohmann::json&)> admit_pod;
  int dry_runs = 0;

  // `observer` hears of each change as it is made, and must not make another at once.
  void Observe(std::function<void(const Change&)> observer) { observers_.push_back(std::move(observer)); }

 private:
  kube::Response List(const Address& address, const kube::Query& query);
  kube::Response Insert(const Address& address, nlohmann::json object);
  kube::Response Update(const Address& address, const sim::Value& old, nlohmann::json edited);
  kube::Response Remove(const Address& address, const sim::Value& old, const sim::Value& options);
  sim::Value Commit(const std::string& plural, const std::string& type, nlohmann::json object);
  void CollectGarbage();

  Timeline& timeline_;
  std::map<std::string, Objects> objects_;  // By plural.
  std::vector<Change> changes_;
  std::vector<std::function<void(const Change&)>> observers_;
};

// Whether the label and field selectors of a list or a watch select the object.
bool IsSelected(const sim::Value& object, const kube::Query& query);
// Empty if it is absent.
std::string Parameter(const kube::Query& query, std::string_view name);
// A failure with its Status.
kube::Response Refusal(int code, const std::string& reason, const std::string& message = "");

}  // namespace shunter::faults
