#pragma once

#include <map>
#include <string>
#include <vector>

#include "kube/client.h"
#include "sim/value.h"

namespace shunter::test {

using sim::Value;

// One value for each document. Fails the test on bad YAML.
std::vector<Value> ParseYaml(const std::string& text);

// An administrator's calls, by kind ("Pod", "TrainJob"). The namespace is ignored for a cluster-scoped kind. A call
// that returns no Response fails the test when the server refuses it.
class Api {
 public:
  explicit Api(const kube::Connection& connection) : client_(connection, {.log_outages = false}) {}

  // Creates the object or merges it into the one that exists, refusing unknown fields. Its own namespace wins.
  kube::Response Apply(const Value& object, const std::string& ns);
  // Absent if there is none.
  Value Get(const std::string& kind, const std::string& ns, const std::string& name);
  // An empty namespace stands for all.
  std::vector<Value> List(const std::string& kind, const std::string& ns, const kube::Selector& selector = {});
  // `name` may end in a subresource: "worker/status".
  kube::Response Patch(const std::string& kind, const std::string& ns, const std::string& name, const std::string& yaml,
                       const char* type = kube::kMergePatch);
  // An object that is already gone is no failure.
  void Delete(const std::string& kind, const std::string& ns, const std::string& name, const kube::Query& options = {});

  // Removes every custom object, pod and node, and each cluster-scoped object that Apply created. Namespaces finish
  // terminating in the background.
  void Clear();

  kube::Client& client() { return client_; }

 private:
  struct Kind {
    kube::Resource resource;
    bool namespaced = false;
  };

  Value Read(const std::string& path);
  void Discover();
  Kind Resolve(const std::string& kind);
  std::string PathOf(const std::string& kind, const std::string& ns, const std::string& name = "");
  // True if there was nothing to delete.
  bool DeleteAll(const std::string& kind);

  kube::Client client_;
  std::map<std::string, Kind> kinds_;
  std::vector<std::string> created_paths_;
};

// Fails the test unless the call succeeded.
void Require(const kube::Response& response);

}  // namespace shunter::test
