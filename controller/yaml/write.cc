// By libyaml, of which kubectl's writer is a port. yaml-cpp's has no "|-" and indents lists.
#include <re2/re2.h>
#include <yaml.h>

#include <cstdlib>
#include <nlohmann/json.hpp>

#include "yaml/reading.h"
#include "yaml/yaml.h"

namespace shunter::yaml {
namespace {

yaml_scalar_style_t StyleOf(const std::string& text) {
  // Text that yaml-cpp reads back exactly from a "|" block.
  static const RE2 block(R"([!-~][ -~]*\n([ -~\n]*[ -~]\n?)?)");
  // What other YAML 1.1 readers take for a number in base 60, a date or a special key.
  static const RE2 typed(R"([-+\d][-+\d._]*:[-+\d:._]*|\d{4}-[-+\d:. TtZ]{3,}|=|<<)");
  // Left to itself, libyaml would put these in single quotes or none.
  static const RE2 marked(R"(^([ ?:,[\]{}#&*!|>'"%@`]|-( |$)|---|\.\.\.)|:( |$)| (#|$)|[^ -~])");
  if (RE2::FullMatch(text, block)) return YAML_LITERAL_SCALAR_STYLE;
  const bool plain = ResolvePlain(text).is_string() && !RE2::FullMatch(text, typed) && !RE2::PartialMatch(text, marked);
  return plain ? YAML_PLAIN_SCALAR_STYLE : YAML_DOUBLE_QUOTED_SCALAR_STYLE;
}

int AddNode(yaml_document_t* document, const nlohmann::json& value) {
  if (!value.is_structured()) {
    const std::string text = value.is_string() ? value.get<std::string>() : value.dump();
    const int node = yaml_document_add_scalar(document, nullptr, reinterpret_cast<const yaml_char_t*>(text.data()),
                                              static_cast<int>(text.size()),
                                              value.is_string() ? StyleOf(text) : YAML_PLAIN_SCALAR_STYLE);
    if (node == 0) std::abort();
    return node;
  }
  if (value.is_array()) {
    const int list = yaml_document_add_sequence(document, nullptr, YAML_BLOCK_SEQUENCE_STYLE);
    for (const auto& item : value) yaml_document_append_sequence_item(document, list, AddNode(document, item));
    return list;
  }
  const int map = yaml_document_add_mapping(document, nullptr, YAML_BLOCK_MAPPING_STYLE);
  for (const auto& [key, member] : value.items()) {
    yaml_document_append_mapping_pair(document, map, AddNode(document, key), AddNode(document, member));
  }
  return map;
}

int Append(void* out, unsigned char* bytes, size_t size) {
  static_cast<std::string*>(out)->append(bytes, bytes + size);
  return 1;
}

}  // namespace

std::string Write(const nlohmann::json& value) {
  yaml_document_t document;
  yaml_document_initialize(&document, nullptr, nullptr, nullptr, /*start_implicit=*/1, /*end_implicit=*/1);
  AddNode(&document, value);
  std::string out;
  yaml_emitter_t emitter;
  yaml_emitter_initialize(&emitter);
  yaml_emitter_set_output(&emitter, Append, &out);
  yaml_emitter_set_unicode(&emitter, 1);
  yaml_emitter_set_width(&emitter, -1);
  yaml_emitter_dump(&emitter, &document);  // Frees the document.
  yaml_emitter_delete(&emitter);
  return out;
}

}  // namespace shunter::yaml
