// The YAML reader, with the writer as its witness.
#include "yaml/yaml.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "targets.h"

namespace shunter::fuzz {
namespace {

bool ReadsAs(const std::string& text, const nlohmann::json& value) {
  const auto documents = yaml::ReadDocuments(text);
  return documents && documents->size() == 1 && documents->front().value() == value;
}

}  // namespace

void FuzzYaml(std::string_view input) {
  const auto documents = yaml::ReadDocuments(input);
  if (!documents) {
    const std::string& error = documents.error();
    return Expect(error.starts_with("line ") && !error.contains('\n'), "an error is one line, and says where");
  }
  for (const yaml::Document& document : *documents) {
    const nlohmann::json& value = document.value();
    Expect(document.LineOf("a.b[0]") >= 1, "lines count from 1");
    // dump() throws on text that is not UTF-8.
    Expect(!value.is_structured() || ReadsAs(value.dump(), value), "a document reads back from JSON");
    Expect(ReadsAs(yaml::Write(value), value), "a document reads back from YAML");
  }
}

}  // namespace shunter::fuzz
