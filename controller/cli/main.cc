// The command line's syntax.
#include <CLI/CLI.hpp>
#include <iostream>
#include <ranges>
#include <utility>

#include "api/policy.h"
#include "base/text.h"
#include "base/version.h"
#include "cli/commands.h"

namespace shunter::cli {
namespace {

constexpr int kUsageError = 2;
constexpr int kLastChoice = api::kMaxChoices - 1;

using Words = std::vector<std::string>;

Words FlagsOf(const CLI::App& command) {
  Words flags;
  for (const CLI::Option* option : command.get_options()) {
    for (const std::string& letter : option->get_snames()) flags.push_back("-" + letter);
    for (const std::string& word : option->get_lnames()) flags.push_back("--" + word);
  }
  return flags;
}

class CommandLine {
 public:
  explicit CommandLine(const std::string& program)
      : app_("Shunter runs Kubeflow TrainJobs on the best accelerators that fit.", program) {
    app_.set_version_flag("--version", "shunter " + std::string(kVersion));
    app_.require_subcommand(0, 1);
    AddKubectlFlags(app_, "The namespace (default: the kubeconfig's)");
    AddRun();
    AddRender();
    AddReport("explain", "Tell why a job waits, where it runs and how it has failed", ExplainCommand)
        .add_option("JOB", flags_.job, "The TrainJob's name")
        ->required();
    AddReport("pools", "Show each pool's capacity, use, reservations and cost", PoolsCommand);
    AddReport("teams", "Show each team's weight, devices, recent use, budget and cost", TeamsCommand)
        .footer("Example: shunter teams -o json");
    AddQueue();
    AddSimulate();
    CLI::App& completion =
        AddCommand("completion", "Print a completion script, as in: source <(shunter completion bash)",
                   [](const Flags& flags) { return std::string(CompletionScript(flags.shell)); });
    OneOf(completion.add_option("SHELL", flags_.shell, "The shell")->required(), {"bash", "zsh", "fish"});
  }

  int Run(Words words) {
    try {
      Parse(std::move(words));
    } catch (const CLI::Success& done) {
      return app_.exit(done);
    } catch (const CLI::ParseError& error) {
      std::cerr << "error: " << OneLine(DescribeUnexpected().value_or(error.what())) << "; see --help\n";
      return kUsageError;
    }
    if (app_.get_subcommands().empty()) {
      std::cerr << app_.help();
      return kUsageError;
    }
    Result<std::string> output = actions_.at(app_.get_subcommands().front()->get_name())(flags_);
    if (output && !(std::cout << *output << std::flush)) output = Error("cannot write to standard output");
    if (!output) std::cerr << "error: " << OneLine(output.error()) << '\n';
    return output ? 0 : 1;
  }

  // What may follow `words`, of which the last is still being typed. With nothing, the shell offers file names.
  Words Candidates(Words words) {
    const bool is_flag = words.back().starts_with('-');
    words.pop_back();
    const CLI::App* command = &app_;
    const CLI::Option* awaiting_value = nullptr;
    for (const std::string& word : words) {
      if (std::exchange(awaiting_value, nullptr) != nullptr) continue;
      const CLI::Option* flag = word.starts_with('-') ? command->get_option_no_throw(word) : nullptr;
      if (flag != nullptr && flag->get_expected_min() > 0) awaiting_value = flag;
      if (command == &app_ && actions_.contains(word)) command = app_.get_subcommand(word);
    }
    if (awaiting_value != nullptr) return values_[awaiting_value];
    if (is_flag) return FlagsOf(*command);
    if (command == &app_) return CommandNames();
    if (command->get_name() != "explain") return values_[command->get_option_no_throw("SHELL")];
    // The words so far, with the job's name still to come, tell the cluster and namespace.
    words.emplace_back("job");
    try {
      Parse(std::move(words));
    } catch (const CLI::Error&) {
      return {};
    }
    return ListJobNames(flags_);
  }

 private:
  using Action = std::function<Result<std::string>(const Flags&)>;

  // The first word that the parser could not place, with the likeliest one.
  std::optional<std::string> DescribeUnexpected() {
    const Words unexpected = app_.remaining(/*recurse=*/true);
    if (unexpected.empty()) return std::nullopt;
    const CLI::App& command = app_.get_subcommands().empty() ? app_ : *app_.get_subcommands().front();
    Words known = FlagsOf(command);
    if (&command == &app_) std::ranges::copy(CommandNames(), std::back_inserter(known));
    const std::string word = unexpected.front().substr(0, unexpected.front().find('='));
    const auto likely = Nearest(word, known, 1);
    if (!likely.empty()) return "\"" + word + "\" was not expected; did you mean " + likely[0];
    return "\"" + word + "\" was not expected" + (command.get_name() == "render" ? "; name files with -f" : "");
  }

  void Parse(Words words) {
    std::ranges::reverse(words);  // CLI11 takes them from the back.
    app_.parse(words);
  }

  CLI::App& AddCommand(const std::string& name, const std::string& description, Action action) {
    actions_[name] = std::move(action);
    return *app_.add_subcommand(name, description);
  }

  void OneOf(CLI::Option* option, const Words& values) {
    option->check(CLI::IsMember(values));
    values_[option] = values;
  }

  void AddKubectlFlags(CLI::App& command, const std::string& namespace_help) {
    command.add_option("--kubeconfig", flags_.connection.kubeconfig,
                       "The kubeconfig file (default: $KUBECONFIG, ~/.kube/config, then the pod's service account)");
    command.add_option("--context", flags_.connection.context, "The kubeconfig context");
    command.add_option("-n,--namespace", flags_.ns, namespace_help);
  }

  void AddConfigFlag(CLI::App& command) {
    command.add_option("--config", flags_.config,
                       "The operator's YAML file of timers, catalogue additions and runtimes");
  }

  void AddRun() {
    CLI::App& run = AddCommand("run", "Run the operator", RunCommand);
    run.option_defaults()->always_capture_default();
    AddKubectlFlags(run, "The Lease's namespace (default: the pod's, else the kubeconfig's)");
    AddConfigFlag(run);
    run.add_flag("--leader-elect", flags_.leader_elect, "Act only while holding the Lease; =false turns that off");
    run.add_option("--metrics-bind-address", flags_.metrics_address, "Where /metrics is served; 0 for nowhere");
    run.add_option("--health-probe-bind-address", flags_.health_address,
                   "Where /healthz and /readyz are served; 0 for nowhere");
    OneOf(run.add_option("--log-level", flags_.log_level, "The least severe records to log"),
          {"debug", "info", "warn", "error"});
    OneOf(run.add_option("--log-format", flags_.log_format, "logfmt text, or one JSON object a line"),
          {"text", "json"});
  }

  void AddRender() {
    CLI::App& render = AddCommand(
        "render", "Check manifests with no cluster, and print each job's pods and other objects", RenderCommand);
    render
        .add_option("-f,--filename", flags_.files,
                    "Files or folders with TrainJobs, runtimes and Nodes; - for standard input")
        ->required();
    render.add_option("--choice", flags_.choice, "Which of the job's accelerator choices (default: 0, the first)")
        ->check(CLI::Range(0, kLastChoice));
    OneOf(render.add_option("-o,--output", flags_.output, "YAML documents (default), or a JSON List"),
          {"yaml", "json"});
    render.add_option("-n,--namespace", flags_.ns, "The namespace of objects that name none (default: default)");
    AddConfigFlag(render);
    render.fallthrough();  // It has no use for kubectl's other flags, but an alias may add them.
  }

  void AddQueue() {
    CLI::App& queue =
        AddReport("queue", "List the running and waiting jobs, with time used and left and estimated start",
                  QueueCommand, {"json", "yaml", "csv"});
    queue.add_flag("-A,--all-namespaces", flags_.all_namespaces, "Those of every namespace");
    queue.add_flag("--all", flags_.with_finished, "Finished jobs too. With -o csv, that is a trace for simulate");
    queue.footer("Example: shunter queue -A --all -o csv > jobs.csv");
  }

  void AddSimulate() {
    CLI::App& simulate =
        AddCommand("simulate", "Replay a history of jobs on the real scheduler, with no cluster", SimulateCommand);
    simulate
        .add_option("--jobs", flags_.jobs_file,
                    "A CSV file: job, submit_s, workers, gpus_per_worker, duration_s, and optionally limit_s, team, "
                    "accelerators")
        ->required();
    simulate
        .add_option("--nodes", flags_.nodes_file,
                    "A CSV file: accelerator, nodes, gpus_per_node, and optionally labels")
        ->required();
    simulate.add_option("--faults", flags_.faults_file, "A CSV file: node (from 0), start_s, end_s");
    simulate.add_option("-f,--filename", flags_.files,
                        "Files or folders with Teams, AcceleratorPools and AcceleratorReservations");
    simulate
        .add_option("--checkpoint-interval", flags_.checkpoint_interval,
                    "How often jobs save; a restart loses the work since")
        ->capture_default_str();
    simulate.add_option("--plot", flags_.plot_file, "Draw utilisation and waits over time into this SVG file");
    OneOf(simulate.add_option("-o,--output", flags_.output, "One row for each run, in place of the summary"), {"csv"});
    AddConfigFlag(simulate);
    simulate.footer("Example: shunter simulate --jobs examples/trace/jobs.csv --nodes examples/trace/nodes.csv");
    simulate.fallthrough();
  }

  CLI::App& AddReport(const std::string& name, const std::string& description, Action action,
                      const Words& formats = {"json", "yaml"}) {
    CLI::App& command = AddCommand(name, description, std::move(action));
    AddKubectlFlags(command, "The namespace (default: the kubeconfig's)");
    OneOf(command.add_option("-o,--output", flags_.output, "A format for programs"), formats);
    AddConfigFlag(command);
    return command;
  }

  Words CommandNames() const {
    const auto names = std::views::keys(actions_);
    return {names.begin(), names.end()};
  }

  Flags flags_;
  CLI::App app_;
  std::map<std::string, Action> actions_;
  std::map<const CLI::Option*, Words> values_;
};

int Main(std::string_view program, Words words) {
  CommandLine command_line(program.ends_with("kubectl-shunter") ? "kubectl shunter" : "shunter");
  // kubectl completes a plugin's arguments through a program of this name.
  const bool for_kubectl = program.ends_with("kubectl_complete-shunter");
  if (!for_kubectl && (words.empty() || words.front() != "__complete")) return command_line.Run(std::move(words));

  if (!for_kubectl) words.erase(words.begin());
  if (words.empty()) words.emplace_back();
  Words candidates = command_line.Candidates(words);
  std::erase_if(candidates, [&](const std::string& candidate) { return !candidate.starts_with(words.back()); });
  for (const std::string& candidate : candidates) std::cout << candidate << '\n';
  // Its directive: 4 turns off the completion of file names.
  if (for_kubectl) std::cout << (candidates.empty() ? ":0\n" : ":4\n");
  return 0;
}

}  // namespace
}  // namespace shunter::cli

int main(int argc, char** argv) {
  try {
    return shunter::cli::Main(argv[0], {argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 1;
  }
}
