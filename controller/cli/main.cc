#include <CLI/CLI.hpp>
#include <iostream>

#include "base/text.h"
#include "base/version.h"
#include "cli/files.h"
#include "cli/render_command.h"
#include "log/log.h"
#include "manager/operator.h"

namespace shunter::cli {
namespace {

constexpr int kUsageError = 2;

// kubectl's flags, which may stand before or after the command.
struct CommonFlags {
  kube::ConnectionOptions connection;
  std::string ns;
  std::string output;
  std::string config;
};

struct RunFlags {
  manager::OperatorOptions options;
  std::string log_level = "info";
  std::string log_format = "text";
};

struct RenderFlags {
  std::vector<std::string> files;
  int choice = 0;
};

Result<void> Run(const CommonFlags& common, RunFlags flags) {
  log::Configure(log::ParseLevel(flags.log_level).value(), log::ParseFormat(flags.log_format).value());
  auto config = LoadConfig(common.config);
  if (!config) return Error(config.error());
  auto connection = kube::LoadConnection(common.connection);
  if (!connection) return Error(connection.error());
  flags.options.config = std::move(*config);
  flags.options.connection = std::move(*connection);
  if (!common.ns.empty()) flags.options.connection.default_namespace = common.ns;
  return manager::RunOperator(flags.options);
}

Result<void> Render(const CommonFlags& common, const RenderFlags& flags) {
  const auto config = LoadConfig(common.config);
  if (!config) return Error(config.error());
  const auto files = ReadInputs(flags.files);
  if (!files) return Error(files.error());
  RenderOptions options{.choice = flags.choice, .json = common.output == "json"};
  if (!common.ns.empty()) options.default_namespace = common.ns;
  const auto rendered = RenderFiles(*files, options, config->catalogue);
  if (!rendered) return Error(rendered.error());
  for (const std::string& warning : rendered->warnings) std::cerr << "warning: " << warning << '\n';
  if (!(std::cout << rendered->output << std::flush)) return Error("cannot write to standard output");
  return {};
}

void AddConnectionFlags(CLI::App& command, CommonFlags& flags) {
  command.add_option("--kubeconfig", flags.connection.kubeconfig,
                     "The kubeconfig file (default: $KUBECONFIG, ~/.kube/config, then the pod's service account)");
  command.add_option("--context", flags.connection.context, "The kubeconfig context");
}

void AddConfigFlag(CLI::App& command, CommonFlags& flags) {
  command.add_option("--config", flags.config, "The operator's YAML file of timers and catalogue additions");
}

CLI::App* AddRun(CLI::App& app, CommonFlags& common, RunFlags& flags) {
  CLI::App* run = app.add_subcommand("run", "Run the operator");
  AddConnectionFlags(*run, common);
  AddConfigFlag(*run, common);
  run->add_option("-n,--namespace", common.ns, "The Lease's namespace (default: the pod's, else the kubeconfig's)");
  run->add_flag("--leader-elect", flags.options.leader_elect,
                "Act only while holding the Lease: true (default) or false");
  run->add_option("--metrics-bind-address", flags.options.metrics_address, "Where /metrics is served; 0 for nowhere")
      ->capture_default_str();
  run->add_option("--health-probe-bind-address", flags.options.health_address,
                  "Where /healthz and /readyz are served; 0 for nowhere")
      ->capture_default_str();
  run->add_option("--log-level", flags.log_level, "The least severe records to log")
      ->check(CLI::IsMember({"debug", "info", "warn", "error"}))
      ->capture_default_str();
  run->add_option("--log-format", flags.log_format, "logfmt text, or one JSON object a line")
      ->check(CLI::IsMember({"text", "json"}))
      ->capture_default_str();
  return run;
}

void AddRender(CLI::App& app, CommonFlags& common, RenderFlags& flags) {
  CLI::App* render =
      app.add_subcommand("render", "Check manifests with no cluster, and print each job's Service and pods");
  render
      ->add_option("-f,--filename", flags.files,
                   "Files or folders with TrainJobs, runtimes and Nodes; - for standard input")
      ->required();
  render->add_option("--choice", flags.choice, "Which of the job's accelerator choices, from 0")
      ->check(CLI::Range(0, static_cast<int>(api::kMaxChoices) - 1))
      ->capture_default_str();
  render->add_option("-o,--output", common.output, "YAML documents (default), or a JSON List")
      ->check(CLI::IsMember({"yaml", "json"}));
  render->add_option("-n,--namespace", common.ns, "The namespace of objects that name none (default: default)");
  AddConfigFlag(*render, common);
  render->fallthrough();
}

int Main(int argc, char** argv) {
  CLI::App app("Shunter runs Kubeflow TrainJobs on the best accelerators that fit.", "shunter");
  app.set_version_flag("--version", "shunter " + std::string(kVersion));
  app.require_subcommand(0, 1);
  CommonFlags common;
  RunFlags run_flags;
  RenderFlags render_flags;
  AddConnectionFlags(app, common);
  app.add_option("-n,--namespace", common.ns, "The namespace");
  const CLI::App* run = AddRun(app, common, run_flags);
  AddRender(app, common, render_flags);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& done) {
    return app.exit(done);
  } catch (const CLI::ParseError& error) {
    std::cerr << "error: " << OneLine(error.what()) << "; see --help\n";
    return kUsageError;
  }
  if (app.get_subcommands().empty()) {
    std::cerr << app.help();
    return kUsageError;
  }
  const Result<void> outcome = run->parsed() ? Run(common, std::move(run_flags)) : Render(common, render_flags);
  if (!outcome) std::cerr << "error: " << OneLine(outcome.error()) << '\n';
  return outcome ? 0 : 1;
}

}  // namespace
}  // namespace shunter::cli

int main(int argc, char** argv) {
  try {
    return shunter::cli::Main(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 1;
  }
}
