// The commands that act on jobs.
#include "api/policy.h"
#include "cli/main/syntax.h"

namespace shunter::cli {

void Syntax::AddJobCommands() {
  CLI::App& submit =
      AddClient("submit", "Run the command that follows -- as a TrainJob",
                "llama --gpus h100:8,a100:8 --nodes 2 --time 4h --code . -- torchrun train.py", SubmitCommand);
  submit.add_option("NAME", flags_.edits.name, "The job's name (default: after the script)");
  AddJobFlags(submit);
  AddLogs();
  AddControl("wait", "Exit 0 once the jobs are Complete, and 1 once one has Failed", "llama mistral --timeout 8h",
             WaitCommand)
      .add_option("--timeout", flags_.timeout, "Exit 1 after this long, such as 30m (default: never)");
  AddControl("suspend", "Stop jobs and give their devices back, until they are resumed", "llama", SuspendCommand);
  AddControl("resume", "Put suspended jobs back in the queue", "llama", ResumeCommand);
  AddControl("cancel", "Stop jobs for good, and keep their records", "-l shunter.dev/sweep=tune", CancelCommand);
  CLI::App& rerun = AddClient("rerun", "Submit a copy of a job. The flags, and a command after --, change it",
                              "llama --env LR=3e-4 --code .", RerunCommand);
  rerun.add_option("JOB", flags_.job, "The TrainJob to copy")->required();
  rerun.add_option("NAME", flags_.edits.name, "The copy's name (default: JOB-r2, and so on)");
  AddJobFlags(rerun);
}

void Syntax::AddJobFlags(CLI::App& command) {
  JobFlags& job = flags_.edits;
  const auto add_repeatable = [&](const std::string& name, Words& values, const std::string& form,
                                  const std::string& help) {
    return command.add_option(name, values, help)->type_name(form)->allow_extra_args(false);
  };
  // A switch that is not given stays unset, so that a rerun keeps what the job had.
  const auto add_switch = [&](const std::string& name, std::optional<bool>& value, const std::string& help) {
    command.add_flag_function(name, [&value](int64_t count) { value = count > 0; }, help);
  };
  command.add_option("--image", job.image, "The container image (default: the runtime's)");
  command.add_option("--gpus", job.gpus,
                     "For each worker: a number, or choices, best first, such as h100:8,a100:8 or mig-1g.10gb");
  command.add_option("--nodes", job.nodes, "How many workers, or an elastic job's sizes, such as 2-8 or 2-8:2")
      ->type_name("N[-MAX[:STEP]]");
  command.add_option("--time", job.time, "How long it needs its devices, such as 4h. A short job starts sooner");
  OneOf(command.add_option("--tier", job.tier, "Spot may use any idle device, and may be evicted"),
        {api::kRequestedTierNames.begin(), api::kRequestedTierNames.end()});
  add_switch("--move-up", job.move_up, "Restart on an earlier choice of --gpus when that is idle");
  add_switch("--progress", job.progress, "Take the trainer's progress reports");
  command.add_option("--runtime", job.runtime,
                     "A TrainingRuntime, or else a ClusterTrainingRuntime (default: torch-distributed)");
  command.add_option("--cpu", job.cpu, "For each worker, such as 8");
  command.add_option("--memory", job.memory, "For each worker, such as 64Gi");
  add_repeatable("--env", job.env, "NAME[=VALUE]", "A variable; with no value, the one that it has here");
  add_repeatable("--secret", job.secrets, "SECRET",
                 "Each key of the Secret as a variable, or one key with VARIABLE=SECRET:KEY");
  add_repeatable("--volume", job.volumes, "CLAIM:PATH[:ro]", "Mount a PersistentVolumeClaim");
  command.add_option("--code", job.code, "A folder of up to 1 MiB to run the command in, without what git ignores")
      ->type_name("DIR");
  add_repeatable("--after", job.after, "JOB", "Start once that job is Complete");
  CLI::Option* sweep =
      add_repeatable("--sweep", job.sweep, "NAME=A,B", "One job for each combination, with the values as variables");
  command.add_option("--parallel", job.parallel, "How many jobs of the sweep may run at once")
      ->check(CLI::Range(1, INT32_MAX))
      ->needs(sweep);
  CLI::Option* dry_run = command.add_flag("--dry-run", flags_.dry_run, "Print the manifest, and create nothing");
  command.add_flag("-f,--follow", flags_.follow, "Follow the log, and exit as wait does")
      ->excludes(sweep)
      ->excludes(dry_run);
  OneOf(command.add_option("-o,--output", flags_.output, "Only the names, or the format of a dry run"),
        {"name", "yaml", "json"});
}

void Syntax::AddLogs() {
  CLI::App& logs = AddClient("logs", "Print a job's log, each line marked with its rank", "llama -f", LogsCommand);
  logs.add_option("JOB", flags_.job, "The TrainJob's name")->required();
  CLI::Option* follow =
      logs.add_flag("-f,--follow", flags_.follow, "Wait for the job, and follow it through restarts until it ends");
  CLI::Option* rank = logs.add_option("--rank", flags_.ranks, "Only these ranks (default: all of up to 8, else rank 0)")
                          ->delimiter(',')
                          ->allow_extra_args(false)
                          ->check(CLI::Range(0, api::kMaxWorkers));
  logs.add_flag("--all-ranks", flags_.all_ranks, "Every rank, however many")->excludes(rank);
  logs.add_flag("-p,--previous", flags_.previous, "What was saved of the last attempt that failed")->excludes(follow);
}

CLI::App& Syntax::AddControl(const std::string& name, const std::string& description, const std::string& example,
                             Action action) {
  CLI::App& command = AddClient(name, description, example, std::move(action));
  command.add_option("JOB", flags_.jobs, "The TrainJobs' names");
  command.add_option("-l,--selector", flags_.selector, "The jobs with these labels, in place of names");
  return command;
}

}  // namespace shunter::cli
