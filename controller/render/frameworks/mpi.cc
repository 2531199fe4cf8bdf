#include "render/frameworks/mpi.h"

#include <fmt/core.h>

#include "render/frameworks/framework.h"
#include "render/identity.h"
#include "render/layout.h"

namespace shunter::render {
namespace {

constexpr const char* kPrivateKey = "ssh-privatekey";
constexpr const char* kPublicKey = "ssh-publickey";
constexpr const char* kHostfile = "hostfile";
constexpr const char* kHostfileFolder = "/etc/mpi";

void Mount(api::Volume volume, const std::string& path, const Role& role, api::PodSpec& spec) {
  api::Upsert(role.MainIn(spec).volume_mounts, {.name = volume.name, .mount_path = path},
              &api::VolumeMount::mount_path);
  api::Upsert(spec.volumes, std::move(volume), &api::Volume::name);
}

void MountKeys(const Workload& workload, const Role& role, api::PodSpec& spec) {
  // The files belong to root, for whom ssh wants the key private. Another user reads it through the pod's fsGroup, and
  // with none it must be readable by all in the container.
  const auto sets = [](const api::Opaque& rest, std::string_view field) {
    return rest.json.contains(fmt::format("\"{}\"", field));
  };
  const bool other_user = sets(spec.rest, "runAsUser") || sets(role.MainIn(spec).rest, "runAsUser");
  int private_mode = other_user && !sets(spec.rest, "fsGroup") ? 0644 : 0640;
  if (workload.mpi.ssh_path.starts_with("/root/")) private_mode = 0600;
  const api::SecretSource keys{
      SshSecretName(workload),
      {{kPrivateKey, "id_rsa", private_mode}, {kPublicKey, "id_rsa.pub", 0644}, {kPublicKey, "authorized_keys", 0644}}};
  Mount({.name = "mpi-ssh-auth", .secret = keys}, workload.mpi.ssh_path, role, spec);
}

void ConfigureLauncher(const Workload& workload, const Choice& choice, const Role& role, api::PodSpec& spec) {
  const api::ConfigMapSource hosts{HostfileName(workload), {{kHostfile, kHostfile, 0444}}};
  Mount({.name = "mpi-hostfile", .config_map = hosts}, kHostfileFolder, role, spec);
  auto& env = role.MainIn(spec).env;
  api::SetEnv(env, {"OMPI_MCA_orte_default_hostfile", fmt::format("{}/{}", kHostfileFolder, kHostfile)});
  api::SetEnv(env, {"OMPI_MCA_orte_keep_fqdn_hostnames", "true"});
  api::SetEnv(env, {"OMPI_MCA_orte_set_default_slots", std::to_string(MpiSlots(workload, choice))});
  api::SetEnv(env, {"OMPI_MCA_plm_rsh_args", "-o ConnectionAttempts=10"});
}

}  // namespace

int MpiSlots(const Workload& workload, const Choice& choice) {
  if (workload.processes.number) return *workload.processes.number;
  if (workload.processes.word == api::ProcessCount::Word::kCpu) return CpusPerNode(workload, choice);
  return workload.mpi.slots == 1 ? workload.DevicesOf(choice).value_or(1) : workload.mpi.slots;
}

std::optional<api::FieldError> CheckMpi(const Workload& workload, const Choice& choice) {
  if (choice.num_nodes == 1 || workload.launcher != workload.nodes) return std::nullopt;
  return api::FieldError{"spec.trainer.numNodes",
                         "must be 1, in every choice too, since the runtime has a launcher and no job named \"node\""};
}

void ConfigureMpi(const Workload& workload, const Choice& choice, const Role& role, api::PodSpec& spec) {
  const bool launches = workload.launcher && &role == &workload.roles[*workload.launcher];
  if (launches || role.part == Part::kSeated) MountKeys(workload, role, spec);
  if (launches) ConfigureLauncher(workload, choice, role, spec);
}

std::string SshSecretName(const Workload& workload) { return workload.job.name + "-mpi-ssh-auth"; }

api::Secret RenderSshSecret(const Workload& workload, std::string private_key, std::string public_key) {
  return {.meta = OwnedMeta(workload, SshSecretName(workload)),
          .type = "kubernetes.io/ssh-auth",
          .data = {{kPrivateKey, std::move(private_key)}, {kPublicKey, std::move(public_key)}}};
}

std::string HostfileName(const Workload& workload) { return workload.job.name + "-mpi-hostfile"; }

api::ConfigMap RenderHostfile(const Workload& workload, const Choice& choice) {
  const Layout layout(workload, choice.num_nodes);
  const int slots = MpiSlots(workload, choice);
  std::string lines;
  for (size_t role = 0; role < workload.roles.size(); ++role) {
    if (workload.roles[role].part != Part::kSeated) continue;
    for (const int rank : layout.RanksOf(role)) {
      lines += fmt::format("{} slots={}\n", HostAddress(workload, choice.num_nodes, rank), slots);
    }
  }
  return {.meta = OwnedMeta(workload, HostfileName(workload)), .data = {{kHostfile, lines}}, .immutable = false};
}

}  // namespace shunter::render
