#include "footprint.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>
#include <utility>

#include "support/wait.h"

namespace shunter::test {
namespace {

using Part = int64_t Footprint::*;

constexpr auto kCheckedParts = std::to_array<std::pair<const char*, Part>>(
    {{"heap KiB", &Footprint::heap_kib}, {"threads", &Footprint::threads}, {"descriptors", &Footprint::descriptors}});

int64_t MedianOf(std::span<const Footprint> samples, Part part) {
  std::vector<int64_t> values;
  for (const Footprint& sample : samples) values.push_back(sample.*part);
  std::ranges::sort(values);
  return values.at(values.size() / 2);
}

}  // namespace

Footprint Footprint::Of(pid_t process) {
  const std::filesystem::path folder = fmt::format("/proc/{}", process);
  Footprint footprint{.descriptors = std::distance(std::filesystem::directory_iterator(folder / "fd"), {})};
  std::ifstream status(folder / "status");
  for (std::string line; std::getline(status, line);) {
    const auto number = [&] { return std::stoll(line.substr(line.find(':') + 1)); };
    if (line.starts_with("VmRSS:")) footprint.resident_kib = number();
    if (line.starts_with("RssAnon:") || line.starts_with("VmSwap:")) footprint.heap_kib += number();
    if (line.starts_with("Threads:")) footprint.threads = number();
  }
  if (footprint.heap_kib == 0) Fail("cannot read the memory of " + folder.string());
  return footprint;
}

Footprint Footprint::Median(std::span<const Footprint> samples) {
  Footprint median{.resident_kib = MedianOf(samples, &Footprint::resident_kib)};
  for (const auto& [name, part] : kCheckedParts) median.*part = MedianOf(samples, part);
  return median;
}

std::string Footprint::ToString() const {
  return fmt::format("{} KiB resident, {} KiB heap, {} threads, {} descriptors", resident_kib, heap_kib, threads,
                     descriptors);
}

std::span<const Footprint> Quarter(std::span<const Footprint> samples, size_t index) {
  const size_t begin = samples.size() * index / 4;
  return samples.subspan(begin, samples.size() * (index + 1) / 4 - begin);
}

std::vector<std::string> Growth(std::span<const Footprint> samples, const Footprint& slack) {
  const Footprint early = Footprint::Median(Quarter(samples, 1));
  const Footprint late = Footprint::Median(Quarter(samples, 3));
  std::vector<std::string> lines;
  for (const auto& [name, part] : kCheckedParts) {
    if (late.*part > early.*part + slack.*part)
      lines.push_back(fmt::format("{}: {} to {}", name, early.*part, late.*part));
  }
  return lines;
}

}  // namespace shunter::test
