// Parses the command line and runs the command, or completes a word of it.
#include <CLI/CLI.hpp>
#include <iostream>
#include <ranges>
#include <utility>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/main/syntax.h"

namespace shunter::cli {
namespace {

constexpr int kUsageError = 2;

Words FlagsOf(const CLI::App& command) {
  Words flags;
  for (const CLI::Option* option : command.get_options()) {
    for (const std::string& letter : option->get_snames()) flags.push_back("-" + letter);
    for (const std::string& word : option->get_lnames()) flags.push_back("--" + word);
  }
  return flags;
}

class CommandLine : private Syntax {
 public:
  using Syntax::Syntax;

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
    if (command->get_option_no_throw("JOB") == nullptr || std::ranges::count(words, "--") > 0)
      return values_[command->get_option_no_throw("SHELL")];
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
    std::string hint;
    if (command.get_option_no_throw("--filename") != nullptr) hint = "; name files with -f";
    if (command.get_option_no_throw("--image") != nullptr) hint = "; put the command after --";
    return "\"" + word + "\" was not expected" + hint;
  }

  void Parse(Words words) {
    // What follows "--" is the job's, and is not looked at.
    const auto dashes = std::ranges::find(words, "--");
    if (dashes != words.end() && std::any_of(words.begin(), dashes, [](const std::string& word) {
          return word == "submit" || word == "rerun";
        })) {
      flags_.edits.command.assign(dashes + 1, words.end());
      words.erase(dashes, words.end());
    }
    std::ranges::reverse(words);  // CLI11 takes them from the back.
    app_.parse(words);
  }

  Words CommandNames() const {
    const auto names = std::views::keys(actions_);
    return {names.begin(), names.end()};
  }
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
