// usage: shunter-feature-bench FOLDER [FEATURE...]
//
// Prints a table for each feature, and exits with 1 if one is no gain.
#include <iostream>
#include <map>
#include <vector>

#include "features.h"

int main(int argc, char** argv) try {
  namespace bench = shunter::bench;
  const std::map<std::string, bench::Finding (*)(const std::filesystem::path&)> features = {
      {"elastic", bench::MeasureElastic},
      {"faults", bench::MeasureFaultMemory},
      {"mig", bench::MeasureMig},
      {"move-up", bench::MeasureMoveUp},
      {"racks", bench::MeasureRacks}};
  if (argc < 2) throw std::invalid_argument("usage: shunter-feature-bench FOLDER [FEATURE...]");
  std::vector<std::string> chosen(argv + 2, argv + argc);
  for (const auto& [name, measure] : features) {
    if (argc == 2) chosen.push_back(name);
  }
  bool gains = true;
  for (const std::string& name : chosen) {
    if (!features.contains(name)) throw std::invalid_argument(name + " is not elastic, faults, mig, move-up or racks");
    const bench::Finding finding = features.at(name)(argv[1]);
    std::cout << name << (finding.gains ? ":" : " is NO GAIN:") << "\n\n" << finding.table << '\n' << std::flush;
    gains = gains && finding.gains;
  }
  return gains ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 2;
}
