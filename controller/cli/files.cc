#include "cli/files.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <iostream>

#include "base/text.h"
#include "yaml/yaml.h"

namespace shunter::cli {
namespace {

namespace fs = std::filesystem;

Result<InputFile> ReadStream(std::istream& stream, std::string name) {
  InputFile file{.name = std::move(name)};
  std::array<char, 65536> buffer{};
  // One byte past the limit is enough for the YAML reader to refuse it.
  while (stream && file.text.size() <= yaml::kMaxInputBytes) {
    stream.read(buffer.data(), buffer.size());
    file.text.append(buffer.data(), static_cast<size_t>(stream.gcount()));
  }
  if (!stream && !stream.eof()) return Error(fmt::format("{}: {}", file.name, std::generic_category().message(errno)));
  return file;
}

// Editors and macOS leave hidden files beside the real ones.
bool IsManifest(const fs::path& path) {
  std::error_code error;
  const std::string extension = Lower(path.extension().string());
  if (path.filename().string().starts_with('.') || path.stem() == "kustomization" || fs::is_directory(path, error))
    return false;
  return extension == ".yaml" || extension == ".yml" || extension == ".json";
}

std::vector<std::string> FilesAt(const std::string& path) {
  std::error_code error;
  if (!fs::is_directory(path, error)) return {path};
  std::vector<std::string> files;
  for (fs::directory_iterator entry(path, error), end; entry != end; entry.increment(error)) {
    if (IsManifest(entry->path())) files.push_back(entry->path());
  }
  std::ranges::sort(files);
  return files;
}

}  // namespace

Result<InputFile> ReadFile(const std::string& path) {
  if (path == "-") return ReadStream(std::cin, "standard input");
  std::ifstream stream(path, std::ios::binary);
  return ReadStream(stream, path);
}

Result<std::vector<InputFile>> ReadInputs(const std::vector<std::string>& paths) {
  std::vector<InputFile> inputs;
  for (const std::string& path : paths) {
    const std::vector<std::string> files = FilesAt(path);
    if (files.empty()) return Error(path + ": holds no .yaml, .yml or .json file");
    for (const std::string& file : files) {
      auto input = ReadFile(file);
      if (!input) return Error(input.error());
      inputs.push_back(std::move(*input));
    }
  }
  return inputs;
}

Result<manager::Config> LoadConfig(const std::string& path) {
  if (path.empty()) return manager::Config{};
  const auto file = ReadFile(path);
  if (!file) return Error(file.error());
  auto config = manager::ParseConfig(file->text);
  if (!config) return Error(fmt::format("{}: {}", file->name, config.error()));
  return config;
}

}  // namespace shunter::cli
