// The command line's syntax.
#include <CLI/CLI.hpp>
#include <iostream>

#include "api/policy.h"
#include "base/text.h"
#include "base/version.h"
#include "cli/commands.h"
#include "cli/completion.h"

namespace shunter::cli {
namespace {

constexpr int kUsageError = 2;
constexpr int kLastChoice = api::kMaxChoices - 1;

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
    AddReport("pools", "Show each pool's capacity, books, reservations and cost", PoolsCommand);
    CLI::App& completion =
        AddCommand("completion", "Print a completion script, as in: source <(shunter completion bash)",
                   [](const Flags& flags) { return std::string(CompletionScript(flags.shell)); });
    OneOf(completion.add_option("SHELL", flags_.shell, "The shell")->required(), {"bash", "zsh", "fish"});
  }

  int Run(std::vector<std::string> words) {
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
    Result<std::string> output = actions_.at(app_.get_subcommands().front())(flags_);
    if (output && !(std::cout << *output << std::flush)) output = Error("cannot write to standard output");
    if (!output) std::cerr << "error: " << OneLine(output.error()) << '\n';
    return output ? 0 : 1;
  }

  std::vector<std::string> Candidates(const std::vector<std::string>& words) {
    std::vector<CommandSyntax> commands = {SyntaxOf(app_, "")};
    for (const auto& [command, action] : actions_) {
      commands.push_back(SyntaxOf(*command, command->get_name()));
      commands.front().arguments.push_back(command->get_name());
    }
    std::ranges::sort(commands.front().arguments);
    return Complete(commands, words, [&]() -> std::vector<std::string> {
      // The words so far, with the job's name still to come, tell the cluster and namespace.
      std::vector<std::string> whole = words;
      whole.back() = "job";
      try {
        Parse(std::move(whole));
      } catch (const CLI::Error&) {
        return {};
      }
      return ListJobNames(flags_);
    });
  }

 private:
  using Action = std::function<Result<std::string>(const Flags&)>;

  // The first word that the parser could not place, with the likeliest one.
  std::optional<std::string> DescribeUnexpected() {
    const std::vector<std::string> unexpected = app_.remaining(/*recurse=*/true);
    if (unexpected.empty()) return std::nullopt;
    std::vector<std::string> known;
    const CLI::App& command = app_.get_subcommands().empty() ? app_ : *app_.get_subcommands().front();
    for (const FlagSyntax& flag : SyntaxOf(command, "").flags)
      known.insert(known.end(), flag.names.begin(), flag.names.end());
    for (const auto& [other, action] : actions_) {
      if (&command == &app_) known.push_back(other->get_name());
    }
    const std::string word = unexpected.front().substr(0, unexpected.front().find('='));
    const auto likely = Nearest(word, known, 1);
    if (!likely.empty()) return "\"" + word + "\" was not expected; did you mean " + likely[0];
    return "\"" + word + "\" was not expected" + (command.get_name() == "render" ? "; name files with -f" : "");
  }

  void Parse(std::vector<std::string> words) {
    std::ranges::reverse(words);  // CLI11 takes them from the back.
    app_.parse(words);
  }

  CLI::App& AddCommand(const std::string& name, const std::string& description, Action action) {
    CLI::App* command = app_.add_subcommand(name, description);
    actions_[command] = std::move(action);
    return *command;
  }

  void OneOf(CLI::Option* option, const std::vector<std::string>& values) {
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

  CLI::App& AddReport(const std::string& name, const std::string& description, Action action) {
    CLI::App& command = AddCommand(name, description, std::move(action));
    AddKubectlFlags(command, "The namespace (default: the kubeconfig's)");
    OneOf(command.add_option("-o,--output", flags_.output, "A format for programs"), {"json", "yaml"});
    AddConfigFlag(command);
    return command;
  }

  CommandSyntax SyntaxOf(const CLI::App& command, const std::string& name) {
    CommandSyntax syntax{.name = name};
    for (const CLI::Option* option : command.get_options()) {
      FlagSyntax flag{.takes_value = option->get_expected_min() > 0, .values = values_[option]};
      for (const std::string& letter : option->get_snames()) flag.names.push_back("-" + letter);
      for (const std::string& word : option->get_lnames()) flag.names.push_back("--" + word);
      if (option->get_positional()) syntax.arguments = flag.values;
      syntax.flags.push_back(std::move(flag));
    }
    return syntax;
  }

  Flags flags_;
  CLI::App app_;
  std::map<const CLI::App*, Action> actions_;
  std::map<const CLI::Option*, std::vector<std::string>> values_;
};

int Main(std::string_view program, std::vector<std::string> words) {
  CommandLine command_line(program.ends_with("kubectl-shunter") ? "kubectl shunter" : "shunter");
  // kubectl completes a plugin's arguments through a program of this name.
  const bool for_kubectl = program.ends_with("kubectl_complete-shunter");
  if (!for_kubectl && (words.empty() || words.front() != "__complete")) return command_line.Run(std::move(words));

  if (!for_kubectl) words.erase(words.begin());
  const std::vector<std::string> candidates = command_line.Candidates(words);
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
