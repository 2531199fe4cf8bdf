#pragma once

#include <filesystem>
#include <string>

// Each measures one feature on the simulator, off and on. docs/traces.md has the methods.
namespace shunter::bench {

struct Finding {
  std::string table;  // In Markdown.
  bool gains = true;  // In every row.
};

Finding MeasureMig(const std::filesystem::path& folder);
Finding MeasureRacks(const std::filesystem::path& folder);
Finding MeasureElastic(const std::filesystem::path& folder);
Finding MeasureMoveUp(const std::filesystem::path& folder);
Finding MeasureFaultMemory(const std::filesystem::path& folder);

}  // namespace shunter::bench
