#include "cli/cluster.h"

#include <fmt/format.h>
#include <iostream>

#include "api/codec/codec.h"
#include "base/text.h"
#include "cli/files.h"
#include "kube/json.h"
#include "manager/api_resources.h"
#include "manager/calls/requests.h"

namespace shunter::cli {

Result<kube::Connection> Connect(const Flags& flags, bool as_operator) {
  kube::ConnectionOptions options = flags.connection;
  options.prefers_pods_namespace = as_operator;
  auto connection = kube::LoadConnection(options);
  if (connection && !flags.ns.empty()) connection->default_namespace = flags.ns;
  return connection;
}

std::string JobNameIn(const std::string& word) {
  return word.starts_with("trainjob") ? word.substr(word.find('/') + 1) : word;
}

std::string QualifiedName(std::string_view job) { return fmt::format("trainjob.{}/{}", api::kTrainerGroup, job); }

Result<std::unique_ptr<Cluster>> Cluster::Open(const Flags& flags) {
  const auto connection = Connect(flags);
  if (!connection) return Error(connection.error());
  return std::make_unique<Cluster>(*connection);
}

std::optional<manager::SchedulerReport> Cluster::ReadReport() {
  return manager::DecodeReport(
      client.Call(manager::GetRequest(manager::resource::Reports(), "", manager::kReportName)).body);
}

Result<nlohmann::json> Cluster::ReadJob(const std::string& name) {
  const kube::Response response = client.Call(manager::GetRequest(manager::resource::TrainJobs(), ns, name));
  if (response.IsNotFound()) return Error(NoSuchJob(ns, name, JobNames()));
  if (!response.ok()) return Error(fmt::format("cannot read the job {}: {}", name, response.message));
  return kube::ParseObject(response.body);
}

Result<std::vector<api::TrainJob>> Cluster::ReadJobs(const Flags& flags) {
  if (flags.jobs.empty() == flags.selector.empty()) return Error("either name the jobs, or select them with -l");
  std::vector<api::TrainJob> jobs;
  const auto add = [&](const nlohmann::json& object) { jobs.push_back(api::DecodeTrainJob(object)); };
  for (const std::string& word : flags.jobs) {
    const auto object = ReadJob(JobNameIn(word));
    if (!object) return Error(object.error());
    add(*object);
  }
  if (flags.selector.empty()) return jobs;
  const kube::Response response = client.List(manager::resource::TrainJobs(), ns, {flags.selector}, add).response;
  if (!response.ok()) return Error("cannot list the jobs: " + response.message);
  if (jobs.empty()) return Error(fmt::format("no TrainJob in namespace {} matches {}", ns, flags.selector));
  return jobs;
}

std::vector<std::string> Cluster::JobNames() {
  const kube::Response response =
      client.Call({.path = manager::resource::TrainJobs().CollectionPath(ns),

                   .accept = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1",
                   .timeout = Seconds(3)});
  const nlohmann::json list = kube::ParseJson(response.body).value_or(nlohmann::json());
  std::vector<std::string> names;
  for (const nlohmann::json& item : kube::Member(list, "items"))
    names.emplace_back(kube::TextMember(kube::Member(item, "metadata"), "name"));
  return names;
}

Result<manager::Config> ConfigFor(const Flags& flags, const std::optional<manager::SchedulerReport>& report) {
  if (!flags.config.empty() || !report) return LoadConfig(flags.config);
  auto config = manager::ParseConfig(report->config);
  if (config) return config;
  std::cerr << OneLine(fmt::format("warning: this release cannot read the operator's configuration ({}), and assumes "
                                   "the defaults; upgrade the command",
                                   config.error()))
            << '\n';
  return manager::Config();
}

std::string NoSuchJob(const std::string& ns, const std::string& name, const std::vector<std::string>& names) {
  const auto likely = Nearest(name, names, 1);
  return fmt::format("there is no TrainJob \"{}\" in namespace {}{}", name, ns,
                     likely.empty() ? "; choose the namespace with -n" : fmt::format("; did you mean {}?", likely[0]));
}

}  // namespace shunter::cli
