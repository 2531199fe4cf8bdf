// Expands schema.yaml into one file for each CRD.
//
// usage: crdgen SCHEMA FOLDER           writes the files
//        crdgen SCHEMA FOLDER --check   fails if one is out of date
#include <filesystem>
#include <fstream>
#include <iostream>
#include <nlohmann/json.hpp>
#include <sstream>

#include "yaml/yaml.h"

namespace {

constexpr std::string_view kHeader = "# Generated from hack/crdgen/schema.yaml by hack/crds. Edit that, not this.\n";

std::string ReadFile(const std::filesystem::path& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

void Generate(const std::string& schema, const std::filesystem::path& folder, bool check) {
  const auto documents = shunter::yaml::ReadDocuments(ReadFile(schema));
  if (!documents) throw std::runtime_error(schema + ": " + documents.error());
  for (const nlohmann::json& crd : documents->at(0).value().at("crds")) {
    const std::filesystem::path path = folder / (crd.at("spec").at("names").at("plural").get<std::string>() + ".yaml");
    const std::string text = std::string(kHeader) + shunter::yaml::Write(crd);
    if (!check) std::ofstream(path) << text;
    if (ReadFile(path) != text) throw std::runtime_error(path.string() + " is out of date; run hack/crds");
  }
}

}  // namespace

int main(int argc, char** argv) {
  try {
    const std::vector<std::string> arguments(argv + 1, argv + argc);
    Generate(arguments.at(0), arguments.at(1), arguments.back() == "--check");
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "crdgen: " << error.what() << '\n';
    return 1;
  }
}
