#include "cli/convert/master.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "kube/json.h"

namespace shunter::cli {
namespace {

// Gives both lists the items of either, in the worker's order. Where both have one, each keeps its own.
template <typename T, typename Key>
void Unite(std::vector<T>& master, std::vector<T>& worker, Key T::* key) {
  for (const T& item : master) {
    if (std::ranges::count(worker, item.*key, key) == 0) worker.push_back(item);
  }
  std::vector<T> united = worker;
  for (const T& item : master) *std::ranges::find(united, item.*key, key) = item;
  master = std::move(united);
}

std::vector<std::string> WordsOf(const api::Container& container) {
  std::vector<std::string> words = container.command;
  words.insert(words.end(), container.args.begin(), container.args.end());
  return words;
}

// Moves the plain variables in which the master differs to its command line, and leaves it with the worker's.
std::vector<std::string> TakeOwnVariables(api::Container& master, const api::Container& worker) {
  std::vector<std::string> words;
  for (const api::EnvVar& variable : worker.env) {
    if (std::ranges::count(master.env, variable.name, &api::EnvVar::name) == 0)
      words.insert(words.end(), {"-u", variable.name});
  }
  for (const api::EnvVar& variable : std::vector(master.env)) {
    if (variable.source || std::ranges::count(worker.env, variable) > 0) continue;
    words.push_back(fmt::format("{}={}", variable.name, variable.value));
    std::erase(master.env, variable);
    ReplaceText(master, fmt::format("$({})", variable.name), variable.value);
  }
  if (!words.empty()) words.insert(words.begin(), "env");
  return words;
}

// The words are the script's arguments and no part of it, so they stay text.
void ChooseByRank(const std::vector<std::string>& of_master, api::Container& worker) {
  const std::vector<std::string> of_worker = WordsOf(worker);
  std::string first;
  for (size_t index = 1; index <= of_master.size(); ++index) first += fmt::format(R"( "${{{}}}")", index);
  worker.command = {
      "sh", "-c",
      fmt::format(R"(if [ "$PET_NODE_RANK" = 0 ]; then exec{}; fi; shift {}; exec "$@")", first, of_master.size()),
      "sh"};
  worker.args = of_master;
  worker.args.insert(worker.args.end(), of_worker.begin(), of_worker.end());
}

// From "/spec/containers/0/image".
std::string PathOf(std::string_view pointer) {
  std::string path;
  for (const std::string_view part : Split(pointer.substr(1), '/')) {
    if (part != "-") path += fmt::format(fmt::runtime(ParseInteger(part) ? "[{}]" : ".{}"), part);
  }
  for (size_t at = path.find("~1"); at != std::string::npos; at = path.find("~1")) path.replace(at, 2, "/");
  return path;
}

}  // namespace

api::Container& PyTorchContainerOf(api::Pod& pod) {
  const auto named = std::ranges::find(pod.spec.containers, "pytorch", &api::Container::name);
  return named != pod.spec.containers.end() ? *named : pod.spec.containers.front();
}

void AbsorbMaster(api::Pod master, api::Pod& worker, std::vector<api::FieldError>& notes) {
  api::Container& first = PyTorchContainerOf(master);
  api::Container& other = PyTorchContainerOf(worker);
  Unite(master.spec.volumes, worker.spec.volumes, &api::Volume::name);
  Unite(first.volume_mounts, other.volume_mounts, &api::VolumeMount::mount_path);
  Unite(first.ports, other.ports, &api::ContainerPort::port);
  // An image's own entrypoint is not known, so it cannot be chosen between.
  if (!first.command.empty() && !other.command.empty()) {
    std::vector<std::string> words = TakeOwnVariables(first, other);
    std::ranges::move(WordsOf(first), std::back_inserter(words));
    if (words != WordsOf(other)) {
      ChooseByRank(words, other);
      notes.push_back(
          {"spec.pytorchReplicaSpecs.Master",
           "has a command or variables of its own, so a line of sh chooses them for rank 0; the image needs sh"});
    }
    std::tie(first.command, first.args) = std::tie(other.command, other.args);
    Unite(first.env, other.env, &api::EnvVar::name);
  }
  std::set<std::string> paths;
  for (const nlohmann::json& change :
       nlohmann::json::diff(kube::ParseJson(api::Write(worker)).value(), kube::ParseJson(api::Write(master)).value()))
    paths.insert(PathOf(kube::TextMember(change, "path")));
  for (const std::string& path : paths)
    notes.push_back({"spec.pytorchReplicaSpecs.Master.template" + path,
                     "is not carried over: it differs from the Worker's, and every rank gets that"});
}

}  // namespace shunter::cli
