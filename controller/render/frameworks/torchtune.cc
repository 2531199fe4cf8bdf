
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <ranges>

#include "render/frameworks/framework.h"
#include "render/validation/checker.h"

namespace shunter::render {
namespace {

using Method = Torchtune::Method;

// The configs that torchtune ships for a model.
struct Model {
  std::string_view runtime_suffix;
  std::string_view config;
  bool multi_node = false;
  bool qlora = true;
  bool distributed_qlora = false;
};

constexpr auto kModels = std::to_array<Model>({
    {.runtime_suffix = "llama3.2-1b", .config = "llama3_2/1B"},
    {.runtime_suffix = "llama3.2-3b", .config = "llama3_2/3B"},
    {.runtime_suffix = "llama3.3-70b", .config = "llama3_3/70B", .multi_node = true, .distributed_qlora = true},
    {.runtime_suffix = "qwen2.5-1.5b", .config = "qwen2_5/1.5B", .qlora = false},
});

const Model* FindModel(const Torchtune& tune) {
  const auto* found = std::ranges::find(kModels, tune.model, &Model::runtime_suffix);
  return found == kModels.end() ? nullptr : found;
}

// The runtime knows where its initializers put things.
bool IsPath(const std::string& setting) {
  const std::string_view key = std::string_view(setting).substr(0, setting.find('='));
  return key == "output_dir" || key == "tokenizer.path" || key == "tokenizer.merges_file" ||
         key == "checkpointer.checkpoint_dir";
}

Method MethodOf(const std::vector<std::string>& args) {
  const auto mentions = [&](std::string_view key) {
    return std::ranges::any_of(args, [&](const std::string& arg) { return arg.contains(key); });
  };
  if (mentions("model.quantize_base") && !mentions("model.use_dora")) return Method::kQlora;
  return mentions("model.lora_attn_modules") ? Method::kLora : Method::kFull;
}

bool IsSingleDevice(const Workload& workload, const Choice& choice) {
  return choice.num_nodes == 1 && TorchProcesses(workload, choice) == 1;
}

}  // namespace

std::optional<Torchtune> ReadTorchtune(const api::TrainJob& job, const api::Container& trainer) {
  const api::TrainerSpec& spec = job.spec.trainer;
  if (spec.command != std::vector<std::string>{"tune", "run"}) return std::nullopt;
  const std::vector<std::string>& args = spec.args ? *spec.args : trainer.args;
  if (spec.args && std::ranges::find(args, "--config") != args.end()) return std::nullopt;  // It has chosen its own.
  const std::string& runtime = job.spec.runtime_ref.name;
  Torchtune tune{.model = runtime.substr(runtime.find('-') + 1), .method = MethodOf(args)};
  std::ranges::copy_if(trainer.command, std::back_inserter(tune.paths), IsPath);
  if (spec.args) std::ranges::copy_if(trainer.args, std::back_inserter(tune.paths), IsPath);
  return tune;
}

std::optional<api::FieldError> CheckTorchtune(const Workload& workload, const Choice& choice) {
  const Torchtune& tune = *workload.torchtune;
  const Model* model = FindModel(tune);
  if (model == nullptr) {
    return api::FieldError{
        "spec.runtimeRef.name",
        fmt::format("names no model for `tune run`; use one of torchtune-{}, or give the recipe and its config "
                    "in spec.trainer.command",
                    fmt::join(std::views::transform(kModels, &Model::runtime_suffix), ", torchtune-"))};
  }
  Checker check;
  check.Require(choice.num_nodes <= 1 || (model->multi_node && tune.method == Method::kFull), "spec.trainer.numNodes",
                fmt::format("must be 1, in every choice too, since torchtune has no {}config of {} for several nodes",
                            model->multi_node ? "LoRA " : "", model->config));
  if (tune.method != Method::kQlora) return check.error();
  check.Require(model->qlora, "spec.trainer.args",
                fmt::format("torchtune has no QLoRA config of {}; remove model.quantize_base", model->config));
  check.Require(model->distributed_qlora || IsSingleDevice(workload, choice), "spec.trainer.resourcesPerNode",
                fmt::format("QLoRA of {} runs in one process; ask for one GPU, in every choice too", model->config));
  return check.error();
}

void ConfigureTorchtune(const Workload& workload, const Choice& choice, api::Container& trainer) {
  constexpr auto kMethodNames = std::to_array<std::string_view>({"full", "lora", "qlora"});
  const Torchtune& tune = *workload.torchtune;
  const bool single = IsSingleDevice(workload, choice);
  std::string config = fmt::format("{}_{}", FindModel(tune)->config, kMethodNames.at(static_cast<size_t>(tune.method)));
  if (single) config += "_single_device";
  if (choice.num_nodes > 1) config += "_multinode";

  std::vector<std::string>& command = trainer.command;
  if (!single) command.push_back(fmt::format("--rdzv_endpoint={}:{}", LeaderAddress(workload, choice), kLeaderPort));
  command.push_back(fmt::format("{}_finetune_{}", tune.method == Method::kFull ? "full" : "lora",
                                single ? "single_device" : "distributed"));
  command.insert(command.end(), {"--config", config});
  command.insert(command.end(), tune.paths.begin(), tune.paths.end());
}

}  // namespace shunter::render
