#include "cli/jobs/code.h"

#include <fmt/format.h>

#include <filesystem>

#include "base/digest.h"
#include "base/text.h"
#include "kube/clock.h"
#include "kube/connection/environment.h"
#include "kube/json.h"
#include "kube/subprocess.h"

namespace shunter::cli {
namespace {

namespace fs = std::filesystem;

// All that a ConfigMap holds.
constexpr uintmax_t kMaxCodeBytes = uintmax_t{1} << 20U;
// The job lists each.
constexpr size_t kMaxCodeFiles = 1000;

using Sizes = std::map<std::string, uintmax_t>;  // By path within the folder.

Result<std::string> Git(std::vector<std::string> args) {
  const kube::Program git{.command = "git",
                          .args = std::move(args),
                          .install_hint = "Install it; it tells which files to leave out",
                          .max_output_mebibytes = 256};
  auto output = kube::OutputOf(git, kube::Clock::now() + std::chrono::minutes(2));
  return output ? output : Error("git " + output.error());
}

bool IsInRepository(const fs::path& folder) {
  return fs::exists(folder / ".git") || (folder.has_relative_path() && IsInRepository(folder.parent_path()));
}

// The paths, each ended by a zero byte.
Result<std::string> ListUnignored(const fs::path& folder) {
  std::vector<std::string> list = {"-C", folder, "ls-files", "-z", "--cached", "--others", "--exclude-standard"};
  if (IsInRepository(folder)) return Git(list);
  // An empty repository elsewhere lets git read the folder's own .gitignore files.
  std::string scratch = fs::temp_directory_path() / "shunter-XXXXXX";
  if (mkdtemp(scratch.data()) == nullptr) return Error("cannot create a folder like " + scratch);
  list.insert(list.begin(), {"--git-dir=" + scratch, "--work-tree=" + folder.string()});
  auto paths = Git({"init", "--quiet", "--bare", scratch});
  if (paths) paths = Git(list);
  fs::remove_all(scratch);
  return paths;
}

Result<void> AddFiles(const fs::path& top, const fs::path& folder, Sizes& sizes, std::vector<std::string>& warnings) {
  const auto listed = ListUnignored(folder);
  if (!listed) return Error(listed.error());
  for (const std::string_view entry : Split(*listed, '\0')) {
    const fs::path path = folder / entry;
    const std::string name = path.lexically_relative(top);
    // Git also lists files that have been deleted since the last commit.
    if (entry.empty() || !fs::exists(fs::symlink_status(path))) continue;
    std::error_code error;
    const bool inside = fs::canonical(path, error).string().starts_with((top / "").string());
    if (fs::is_directory(fs::symlink_status(path))) {
      // A submodule, or another repository.
      if (!fs::exists(path / ".git")) continue;
      if (auto added = AddFiles(top, path, sizes, warnings); !added) return added;
    } else if (!inside || !fs::is_regular_file(path)) {
      warnings.push_back(
          fmt::format("--code leaves out {}, which is no file within the folder; put data on a --volume", name));
    } else if (name.starts_with("..") || kube::ParseJson(kube::DumpJson(name)).value() != name) {
      return Error(fmt::format("Kubernetes cannot mount a file named \"{}\"; rename it", name));
    } else {
      sizes[name] = fs::file_size(path);
    }
  }
  return {};
}

std::string FormatBytes(uintmax_t bytes) {
  const double kibibytes = static_cast<double>(bytes) / 1024;
  return kibibytes < 1024 ? fmt::format("{:.0f} KiB", kibibytes) : fmt::format("{:.2f} MiB", kibibytes / 1024);
}

Result<void> CheckSize(const Sizes& sizes) {
  if (sizes.empty()) return Error("it holds no file that git does not ignore");
  uintmax_t bytes = 0;
  std::map<std::string, uintmax_t> parts;
  for (const auto& [name, size] : sizes) {
    bytes += size;
    parts[name.substr(0, name.find('/'))] += size;
  }
  if (bytes <= kMaxCodeBytes && sizes.size() <= kMaxCodeFiles) return {};
  const auto& [largest, size] = *std::ranges::max_element(parts, {}, &Sizes::value_type::second);
  return Error(
      fmt::format("it holds {} in {}, and the most is 1 MiB in {}. Its largest part is {} ({}); list what the job does "
                  "not need in .gitignore, and put the rest in the image or on a --volume",
                  FormatBytes(bytes), Plural(std::ssize(sizes), "file"), kMaxCodeFiles, largest, FormatBytes(size)));
}

Result<Code> ReadFolder(const std::string& folder) {
  if (!fs::is_directory(folder)) return Error("there is no such folder");
  const fs::path top = fs::canonical(folder);
  Code code;
  Sizes sizes;
  Result<void> listed = AddFiles(top, top, sizes, code.warnings);
  if (listed) listed = CheckSize(sizes);
  if (!listed) return Error(listed.error());
  std::string digests;
  for (const auto& [name, size] : sizes) {
    const auto content = kube::ReadFile(top / name);
    if (!content) return Error(content.error());
    // A key can hold only some of the characters of a path.
    api::KeyFile file{std::to_string(code.files.size()), name};
    if ((fs::status(top / name).permissions() & fs::perms::owner_exec) != fs::perms::none) file.mode = 0755;
    code.config_map.binary_data[file.key] = EncodeBase64(*content);
    code.files.push_back(std::move(file));
    digests += Sha256(*content);
  }
  code.config_map.meta.name = "shunter-code-" + Sha256(digests).substr(0, 24);
  return code;
}

}  // namespace

Result<Code> ReadCode(const std::string& folder) {
  auto code = ReadFolder(folder);
  return code ? code : Error(fmt::format("--code {}: {}", folder, code.error()));
}

}  // namespace shunter::cli
