#include "api_server.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>
#include <stdexcept>

#include "base/digest.h"
#include "base/text.h"
#include "kube/json.h"
#include "yaml/yaml.h"

namespace shunter::faults {
namespace {

using Json = nlohmann::json;

constexpr int64_t kDefaultGraceSeconds = 30;
constexpr Seconds kCollectorDelay{3};

std::string KeyOf(const Address& address) { return address.ns + "/" + address.name; }

std::string PluralOf(const std::string& kind) { return Lower(kind) + (kind.ends_with('s') ? "es" : "s"); }

kube::Response Answer(int code, const sim::Value& object) { return {.code = code, .body = object.text()}; }

void Require(const kube::Response& response) {
  if (!response.ok()) throw std::runtime_error("the scenario's own call failed: " + response.body);
}

// `conditions` names a UID, a resource version, both or neither.
bool Meets(const sim::Value& object, const Json& conditions) {
  return std::ranges::all_of(std::array{"uid", "resourceVersion"}, [&](const char* key) {
    const std::string_view wanted = kube::TextMember(conditions, key);
    return wanted.empty() || wanted == object["metadata"][key].text();
  });
}

// `term` is "key", "key=value" or "key!=value".
bool Matches(std::string_view term, const std::function<sim::Value(std::string_view)>& look_up) {
  const size_t sign = term.find_first_of("!=");
  const sim::Value value = look_up(term.substr(0, sign));
  if (sign == std::string_view::npos) return value.exists();
  return (value.text() == term.substr(term.find('=') + 1)) == (term[sign] == '=');
}

}  // namespace

Address Address::OfPath(std::string_view path) {
  std::vector<std::string_view> parts = Split(path.substr(1), '/');
  parts.erase(parts.begin(), parts.begin() + (parts[0] == "api" ? 2 : 3));
  const size_t first = parts[0] == "namespaces" && parts.size() > 2 ? 2 : 0;
  parts.resize(first + 3);
  return {.plural = std::string(parts[first]),
          .ns = std::string(first > 0 ? parts[1] : ""),
          .name = std::string(parts[first + 1]),
          .status = parts[first + 2] == "status"};
}

Address Address::Of(const std::string& plural, const sim::Value& object) {
  return {plural, object["metadata.namespace"].text(), object["metadata.name"].text()};
}

sim::Value Manifest(const std::string& text) {
  // Reading YAML would otherwise be most of a run.
  static std::map<std::string, sim::Value> known;
  sim::Value& value = known[text];
  if (value.exists()) return value;
  const auto documents = yaml::ReadDocuments(text);
  if (!documents) throw std::invalid_argument(documents.error() + " in " + text);
  return value = sim::Value(documents->front().value());
}

bool IsSelected(const sim::Value& object, const kube::Query& query) {
  const auto label = [&](std::string_view key) { return object["metadata.labels"].Key(key); };
  const auto field = [&](std::string_view path) { return object[path == "source" ? "source.component" : path]; };
  const std::string labels = Parameter(query, "labelSelector");
  const std::string fields = Parameter(query, "fieldSelector");
  return std::ranges::all_of(Split(labels, ','), [&](std::string_view term) { return Matches(term, label); }) &&
         std::ranges::all_of(Split(fields, ','), [&](std::string_view term) { return Matches(term, field); });
}

std::string Parameter(const kube::Query& query, std::string_view name) {
  const auto found = std::ranges::find(query, name, &kube::Query::value_type::first);
  return found == query.end() ? "" : found->second;
}

kube::Response Refusal(int code, const std::string& reason, const std::string& message) {
  return {.code = code,
          .body = fmt::format(R"({{"kind":"Status","code":{0},"reason":"{1}","message":"{2}"}})", code, reason,
                              message.empty() ? reason : message)};
}

kube::Response ApiServer::Serve(const kube::Request& request) {
  const Address address = Address::OfPath(request.path);
  Json body = request.body.empty() ? Json() : kube::ParseJson(request.body).value();
  if (request.method == "POST") {
    const bool dry_run = Parameter(request.query, "dryRun") == "All";
    dry_runs += dry_run ? 1 : 0;
    if (admit_pod && address.plural == "pods") {
      if (auto refusal = admit_pod(body)) return *refusal;
    }
    return dry_run ? Answer(201, sim::Value(std::move(body))) : Insert(address, std::move(body));
  }
  if (address.name.empty()) return List(address, request.query);
  const sim::Value old = Find(address);
  if (!old.exists()) return Refusal(404, "NotFound");
  if (request.path.ends_with("/log")) {
    return logs.contains(address.name) ? kube::Response{200, logs.at(address.name)} : Refusal(500, "InternalError");
  }
  if (request.method == "GET") return Answer(200, old);
  if (request.method == "DELETE") return Remove(address, old, sim::Value(std::move(body)));
  if (request.method == "PUT") return Update(address, old, std::move(body));
  if (request.content_type != kube::kMergePatch) throw std::logic_error("cannot apply " + request.content_type);
  Json edited = old.json();
  edited.merge_patch(body);
  return Update(address, old, std::move(edited));
}

void ApiServer::Create(const sim::Value& object) {
  Require(Insert(Address::Of(PluralOf(object["kind"].text()), object), object.json()));
}

void ApiServer::Restore(Json object) {
  const std::string plural = PluralOf(object["kind"].get<std::string>());
  Commit(plural, "ADDED", std::move(object));
}

void ApiServer::Patch(const Address& address, const std::string& patch) {
  const sim::Value old = Find(address);
  if (!old.exists()) return Require(Refusal(404, "NotFound"));
  Json edited = old.json();
  edited.merge_patch(kube::ParseJson(patch).value());
  Require(Update(address, old, std::move(edited)));
}

void ApiServer::Delete(const Address& address, bool force) {
  const sim::Value old = Find(address);
  Require(old.exists() ? Remove(address, old, Manifest(force ? "gracePeriodSeconds: 0" : "kind: DeleteOptions"))
                       : Refusal(404, "NotFound"));
}

sim::Value ApiServer::Find(const Address& address) const {
  const auto collection = objects_.find(address.plural);
  if (collection == objects_.end()) return {};
  const auto found = collection->second.find(KeyOf(address));
  return found == collection->second.end() ? sim::Value() : found->second;
}

kube::Response ApiServer::List(const Address& address, const kube::Query& query) {
  std::vector<std::string> items;
  for (const auto& [key, object] : All(address.plural)) {
    if (key.starts_with(address.ns.empty() ? "" : address.ns + "/") && IsSelected(object, query))
      items.push_back(object.text());
  }
  return {.code = 200,
          .body = fmt::format(R"({{"metadata":{{"resourceVersion":"{}"}},"items":[{}]}})", changes_.size(),
                              Join(items, ","))};
}

kube::Response ApiServer::Insert(const Address& address, Json object) {
  Json& meta = object["metadata"];
  if (Find({address.plural, address.ns, meta["name"]}).exists()) return Refusal(409, "AlreadyExists");
  if (!address.ns.empty()) meta["namespace"] = address.ns;
  meta["uid"] = fmt::format("uid-{:04}", changes_.size() + 1);
  meta["creationTimestamp"] = FormatTime(WholeSeconds(timeline_.WallTime()));
  meta["generation"] = 1;
  if (address.plural == "pods") object["status"]["phase"] = "Pending";
  if (object.contains("stringData")) {
    for (const auto& [key, text] : object["stringData"].items())
      object["data"][key] = EncodeBase64(text.get<std::string>());
    object.erase("stringData");
  }
  if (meta.contains("ownerReferences")) timeline_.After(kCollectorDelay, [this] { CollectGarbage(); });
  return Answer(201, Commit(address.plural, "ADDED", std::move(object)));
}

kube::Response ApiServer::Update(const Address& address, const sim::Value& old, Json edited) {
  if (!Meets(old, edited["metadata"])) return Refusal(409, "Conflict");
  if (address.status) {
    Json status = std::move(edited["status"]);
    edited = old.json();
    edited["status"] = std::move(status);
  } else if (kube::Member(edited, "spec") != old["spec"].json()) {
    edited["metadata"]["generation"] = old["metadata.generation"].number() + 1;
  }
  // A write that changes nothing keeps the version, and no watch hears of it.
  if (edited == old.json()) return Answer(200, old);
  return Answer(200, Commit(address.plural, "MODIFIED", std::move(edited)));
}

kube::Response ApiServer::Remove(const Address& address, const sim::Value& old, const sim::Value& options) {
  if (!Meets(old, options["preconditions"].json())) return Refusal(409, "Conflict");
  Json object = old.json();
  if (address.plural == "pods") {
    int64_t grace = kDefaultGraceSeconds;
    for (const sim::Value& given : {old["spec.terminationGracePeriodSeconds"], options["gracePeriodSeconds"]}) {
      if (given.exists()) grace = given.number();
    }
    const std::string phase = old["status.phase"].text();
    if (!old["spec.nodeName"].exists() || phase == "Succeeded" || phase == "Failed") grace = 0;
    // A second deletion can only shorten the grace period, which still counts from the first.
    const std::optional<Time> deadline = ParseTime(old["metadata.deletionTimestamp"].text());
    const int64_t earlier_grace = old["metadata.deletionGracePeriodSeconds"].number();
    if (deadline && grace >= earlier_grace) return Answer(200, old);
    const Time asked = deadline ? *deadline - Seconds(earlier_grace) : WholeSeconds(timeline_.WallTime());
    object["metadata"]["deletionTimestamp"] = FormatTime(asked + Seconds(grace));
    object["metadata"]["deletionGracePeriodSeconds"] = grace;
    const sim::Value marked = Commit(address.plural, "MODIFIED", object);
    if (grace > 0) return Answer(200, marked);
  }
  timeline_.After(kCollectorDelay, [this] { CollectGarbage(); });
  return Answer(200, Commit(address.plural, "DELETED", std::move(object)));
}

sim::Value ApiServer::Commit(const std::string& plural, const std::string& type, Json object) {
  const int64_t version = std::ssize(changes_) + 1;
  object["metadata"]["resourceVersion"] = std::to_string(version);
  sim::Value stored(std::move(object));
  const std::string key = KeyOf(Address::Of(plural, stored));
  if (type == "DELETED") {
    objects_[plural].erase(key);
  } else {
    objects_[plural][key] = stored;
  }
  changes_.push_back({plural, type, stored, version, timeline_.now()});
  for (const auto& observer : observers_) observer(changes_.back());
  return stored;
}

// Only TrainJobs own anything here.
void ApiServer::CollectGarbage() {
  std::set<std::string> owners;
  for (const auto& [key, job] : All("trainjobs")) owners.insert(job["metadata.uid"].text());
  std::vector<Address> orphans;
  for (const auto& [plural, objects] : objects_) {
    for (const auto& [key, object] : objects) {
      const sim::Value owner = object["metadata.ownerReferences.0.uid"];
      if (owner.exists() && !owners.contains(owner.text())) orphans.push_back(Address::Of(plural, object));
    }
  }
  for (const Address& orphan : orphans) Delete(orphan);
}

}  // namespace shunter::faults
