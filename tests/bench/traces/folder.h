#pragma once

#include <filesystem>
#include <fstream>
#include <set>
#include <sstream>
#include <stdexcept>
#include <string>

#include "simulator/trace/trace.h"

// A folder of traces. Each is the files NAME.jobs.csv and NAME.tight.nodes.csv. Whatever is wrong with them throws.
namespace shunter::bench {

template <typename Parse>
auto Read(const std::filesystem::path& path, Parse parse) {
  std::stringstream text;
  if (!(text << std::ifstream(path).rdbuf())) throw std::invalid_argument("cannot read " + path.string());
  auto rows = parse(text.str());
  if (!rows) throw std::invalid_argument(path.string() + ": " + rows.error());
  return std::move(*rows);
}

inline std::set<std::string> TracesIn(const std::filesystem::path& folder) {
  constexpr std::string_view kSuffix = ".jobs.csv";
  std::set<std::string> names;
  for (const std::filesystem::directory_entry& entry : std::filesystem::directory_iterator(folder)) {
    const std::string file = entry.path().filename();
    if (file.ends_with(kSuffix)) names.insert(file.substr(0, file.size() - kSuffix.size()));
  }
  if (names.empty()) throw std::invalid_argument(folder.string() + " holds no NAME.jobs.csv");
  return names;
}

inline simulator::Trace ReadTrace(const std::filesystem::path& folder, const std::string& name) {
  return {Read(folder / (name + ".jobs.csv"), simulator::ReadJobs),
          Read(folder / (name + ".tight.nodes.csv"), simulator::ReadNodes)};
}

}  // namespace shunter::bench
