#include "cli/main/syntax.h"

#include "api/policy.h"
#include "base/version.h"

namespace shunter::cli {

Syntax::Syntax(const std::string& program)
    : app_("Shunter runs Kubeflow TrainJobs on the best accelerators that fit.", program) {
  app_.set_version_flag("--version", "shunter " + std::string(kVersion));
  app_.require_subcommand(0, 1);
  AddKubectlFlags(app_, "The namespace (default: the kubeconfig's)");
  AddJobCommands();
  AddReports();
  AddConvert();
  AddRender();
  AddSimulate();
  AddRun();
  CLI::App& completion = AddCommand("completion", "Print a shell's completion script",
                                    "bash > ~/.local/share/bash-completion/completions/shunter",
                                    [](const Flags& flags) { return std::string(CompletionScript(flags.shell)); });
  OneOf(completion.add_option("SHELL", flags_.shell, "The shell")->required(), {"bash", "zsh", "fish"});
}

CLI::App& Syntax::AddCommand(const std::string& name, const std::string& description, const std::string& example,
                             Action action) {
  actions_[name] = std::move(action);
  return *app_.add_subcommand(name, description)->footer("Example: " + app_.get_name() + " " + name + " " + example);
}

CLI::App& Syntax::AddClient(const std::string& name, const std::string& description, const std::string& example,
                            Action action) {
  CLI::App& command = AddCommand(name, description, example, std::move(action));
  AddKubectlFlags(command, "The namespace (default: the kubeconfig's)");
  return command;
}

CLI::App& Syntax::AddReport(const std::string& name, const std::string& description, const std::string& example,
                            Action action, const Words& formats) {
  CLI::App& command = AddClient(name, description, example, std::move(action));
  OneOf(command.add_option("-o,--output", flags_.output, "A format for programs"), formats);
  command.add_option("--config", flags_.config,
                     "An operator's YAML file, in place of the one that the operator has published");
  return command;
}

CLI::Option* Syntax::OneOf(CLI::Option* option, const Words& values) {
  values_[option] = values;
  return option->transform(CLI::IsMember(values, CLI::ignore_case));
}

void Syntax::AddReports() {
  CLI::App& queue = AddReport("queue", "List the running and waiting jobs, with time used and left and estimated start",
                              "-A --all -o csv > jobs.csv", QueueCommand, {"json", "yaml", "csv"});
  queue.add_flag("-A,--all-namespaces", flags_.all_namespaces, "Those of every namespace");
  queue.add_flag("--all", flags_.with_finished, "Finished jobs too. With -o csv, that is a trace for simulate");
  AddReport("explain", "Tell why a job waits, where it runs and how it has failed", "llama", ExplainCommand)
      .add_option("JOB", flags_.job, "The TrainJob's name")
      ->required();
  AddReport("pools", "Show each pool's capacity, use, reservations and cost", "-o yaml", PoolsCommand);
  AddReport("teams", "Show each team's weight, devices, recent use, budget and cost", "-o json", TeamsCommand);
  CLI::App& nodes = AddReport("nodes", "Show each node's devices, jobs and health", "-o json", [](const Flags& flags) {
    return flags.nodes.empty() ? NodesCommand(flags) : ForgiveCommand(flags);
  });
  nodes.add_subcommand("forgive", "Forget the nodes' faults, so that they are no longer used last")
      ->footer("Example: " + app_.get_name() + " nodes forgive gpu-17")
      ->fallthrough()
      ->add_option("NODE", flags_.nodes, "Their names")
      ->required();
}

void Syntax::AddConvert() {
  CLI::App& convert = AddCommand("convert", "Turn PyTorchJobs and JobSets into TrainJobs and their runtimes",
                                 "-f pytorchjob.yaml | kubectl apply -f -", ConvertCommand);
  convert
      .add_option("-f,--filename", flags_.files,
                  "Files or folders; - for standard input. Objects of other kinds pass unchanged")
      ->required();
  OneOf(convert.add_option("-o,--output", flags_.output, "YAML documents (default), or a JSON List"), {"yaml", "json"});
  AddConfigFlag(convert);
  convert.fallthrough();
}

void Syntax::AddKubectlFlags(CLI::App& command, const std::string& namespace_help) {
  command.add_option("--kubeconfig", flags_.connection.kubeconfig,
                     "The kubeconfig file (default: $KUBECONFIG, ~/.kube/config, then the pod's service account)");
  command.add_option("--context", flags_.connection.context, "The kubeconfig context");
  command.add_option("-n,--namespace", flags_.ns, namespace_help);
}

void Syntax::AddConfigFlag(CLI::App& command) {
  command.add_option("--config", flags_.config, "The operator's YAML file of timers, catalogue additions and runtimes");
}

void Syntax::AddRun() {
  CLI::App& run = AddCommand("run", "Run the operator", "--config shunter.yaml --log-format json", RunCommand);
  run.option_defaults()->always_capture_default();
  AddKubectlFlags(run, "The Lease's namespace (default: the pod's, else the kubeconfig's)");
  AddConfigFlag(run);
  run.add_flag("--leader-elect", flags_.leader_elect, "Act only while holding the Lease; =false turns that off");
  run.add_option("--metrics-bind-address", flags_.metrics_address, "Where /metrics is served; 0 for nowhere");
  run.add_option("--health-probe-bind-address", flags_.health_address,
                 "Where /healthz and /readyz are served; 0 for nowhere");
  OneOf(run.add_option("--log-level", flags_.log_level, "The least severe records to log"),
        {"debug", "info", "warn", "error"});
  OneOf(run.add_option("--log-format", flags_.log_format, "logfmt text, or one JSON object a line"), {"text", "json"});
}

void Syntax::AddRender() {
  CLI::App& render =
      AddCommand("render", "Check manifests with no cluster, and print each job's pods and other objects",
                 "-f job.yaml --choice 1", RenderCommand);
  render
      .add_option("-f,--filename", flags_.files,
                  "Files or folders with TrainJobs, runtimes and Nodes; - for standard input")
      ->required();
  render.add_option("--choice", flags_.choice, "Which of the job's accelerator choices (default: 0, the first)")
      ->check(CLI::Range(0, static_cast<int>(api::kMaxChoices) - 1));
  OneOf(render.add_option("-o,--output", flags_.output, "YAML documents (default), or a JSON List"), {"yaml", "json"});
  render.add_option("-n,--namespace", flags_.ns, "The namespace of objects that name none (default: default)");
  AddConfigFlag(render);
  render.fallthrough();  // It has no use for kubectl's other flags, but an alias may add them.
}

void Syntax::AddSimulate() {
  CLI::App& simulate = AddCommand("simulate", "Replay a history of jobs on the real scheduler, with no cluster",
                                  "--jobs examples/trace/jobs.csv --nodes examples/trace/nodes.csv", SimulateCommand);
  simulate
      .add_option("--jobs", flags_.jobs_file,
                  "A CSV file: job, submit_s, workers, gpus_per_worker, duration_s, and optionally limit_s, team, "
                  "accelerators, min_workers, max_workers, move_up")
      ->required();
  simulate
      .add_option("--nodes", flags_.nodes_file,
                  "A CSV file: accelerator, nodes, gpus_per_node, and optionally labels, speed")
      ->required();
  simulate.add_option("--faults", flags_.faults_file, "A CSV file: node (from 0), start_s, end_s");
  simulate.add_option("-f,--filename", flags_.files,
                      "Files or folders with Teams, AcceleratorPools and AcceleratorReservations");
  simulate
      .add_option("--checkpoint-interval", flags_.checkpoint_interval,
                  "How often jobs save; a restart loses the work since")
      ->capture_default_str();
  simulate
      .add_option("--restart-cost", flags_.restart_cost,
                  "How long a job trains nothing after a restart, a resize or a move")
      ->capture_default_str();
  simulate.add_option("--plot", flags_.plot_file, "Draw utilisation and waits over time into this SVG file");
  OneOf(simulate.add_option("-o,--output", flags_.output, "One row for each run, in place of the summary"), {"csv"});
  AddConfigFlag(simulate);
  simulate.fallthrough();
}

}  // namespace shunter::cli
