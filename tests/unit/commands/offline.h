#pragma once

#include <gmock/gmock.h>
#include <map>

#include "support/api.h"
#include "support/process.h"
#include "support/wait.h"

namespace shunter::test {

// The command, with no cluster.
inline Output Offline(std::vector<std::string> arguments, const std::string& input = "") {
  arguments.insert(arguments.begin(), {"env", "KUBECONFIG=/nonexistent", SHUNTER_BINARY});
  return RunCommand(arguments, input);
}

// The pods that the manifests make.
inline std::vector<Value> PodsFrom(const Output& manifests) {
  const Output rendered = Offline({"render", "-f", "-"}, manifests.out);
  if (manifests.code != 0 || rendered.code != 0) Fail(manifests.err + rendered.err);
  std::vector<Value> pods = ParseYaml(rendered.out);
  std::erase_if(pods, [](const Value& object) { return object["kind"].text() != "Pod"; });
  return pods;
}

// A container as the kubelet would start it: `$(NAME)` is an earlier variable, and `$$` is one dollar.
struct Started {
  explicit Started(const Value& pod, int index = 0) {
    const Value container = pod["spec.containers." + std::to_string(index)];
    for (const Value& variable : container["env"].items()) {
      const bool rank = variable["valueFrom.fieldRef.fieldPath"].text().contains("job-completion-index");
      env[variable["name"].text()] =
          rank ? pod["metadata.annotations"].Key("batch.kubernetes.io/job-completion-index").text()
               : Expand(variable["value"].text());
    }
    for (const char* list : {"command", "args"}) {
      for (const Value& word : container[list].items()) words.push_back(Expand(word.text()));
    }
  }

  std::string Expand(const std::string& text) const {
    std::string result;
    for (size_t at = 0; at < text.size(); ++at) {
      const size_t close = text.compare(at, 2, "$(") == 0 ? text.find(')', at) : std::string::npos;
      const auto known = close == std::string::npos ? env.end() : env.find(text.substr(at + 2, close - at - 2));
      result += known != env.end() ? known->second : text.substr(at, 1);
      at = known != env.end() ? close : at + (text.compare(at, 2, "$$") == 0 ? 1 : 0);
    }
    return result;
  }

  // What its command prints on this machine.
  std::string Run() const {
    std::vector<std::string> command = {"env"};
    for (const auto& [name, value] : env) command.push_back(name + "=" + value);
    command.insert(command.end(), words.begin(), words.end());
    return RunCommand(command).out;
  }

  std::map<std::string, std::string> env;
  std::vector<std::string> words;
};

}  // namespace shunter::test
