#include <fmt/core.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/mark.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <optional>
#include <sstream>
#include <utility>

#include "base/text.h"
#include "yaml/builder.h"
#include "yaml/reading.h"
#include "yaml/yaml.h"

namespace shunter::yaml {
namespace {

using nlohmann::json;

// yaml-cpp's own tree keeps duplicate keys, cycles and endless documents, so only its events are used.
class YamlEvents : public YAML::EventHandler {
 public:
  YamlEvents(Builder& builder, std::string_view text) : builder_(builder), text_(text) {}

  void OnDocumentStart(const YAML::Mark& mark) override {
    // The parser starts a new document at any text left over. If that cannot start a value, it does so for ever.
    const auto start = static_cast<size_t>(mark.pos);
    if (last_start_ && (start == *last_start_ || !FollowsMarker(start))) {
      throw SyntaxRefusal(Line(mark),
                          "unexpected text after the document; check the indentation and look for a stray comma");
    }
    last_start_ = start;
  }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override { builder_.Scalar(nullptr, Line(mark), anchor); }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override { builder_.Alias(anchor, Line(mark)); }
  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& text) override {
    if (tag == "?" && text == "<<" && builder_.ExpectsKey()) return builder_.MergeKey(Line(mark));
    if (const auto typo = tag == "?" ? FindTypoInScalar(text, Line(mark)) : std::nullopt) throw Refusal(*typo);
    builder_.Scalar(Resolve(tag, RepairEscapes(text), Line(mark)), Line(mark), anchor);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    builder_.Open(json::array(), Line(mark), anchor);
  }
  void OnSequenceEnd() override { builder_.Close(); }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    builder_.Open(json::object(), Line(mark), anchor);
  }
  void OnMapEnd() override { builder_.Close(); }

 private:
  static int Line(const YAML::Mark& mark) { return mark.line + 1; }

  bool FollowsMarker(size_t start) const {
    const std::string_view rest = text_.substr(start);
    return rest.starts_with("---") || rest.starts_with("...") ||
           text_.substr(*last_start_, start - *last_start_).contains("\n...");
  }

  // The tag is "?" for unquoted text and "!" for quoted or block text.
  static json Resolve(std::string_view tag, const std::string& text, int line) {
    constexpr std::string_view kStandard = "tag:yaml.org,2002:";
    if (tag == "?") return ResolvePlain(text);
    if (tag == "!") return text;
    const std::string_view type = tag.starts_with(kStandard) ? tag.substr(kStandard.size()) : "";
    if (type == "str" || type == "timestamp") return text;
    json value = ResolvePlain(text);
    if ((type == "int" && value.is_number_integer()) || (type == "float" && value.is_number()) ||
        (type == "bool" && value.is_boolean()) || (type == "null" && value.is_null())) {
      return value;
    }
    throw Refusal(line, fmt::format("the tag {} is unknown or does not fit its value; quote text that starts with !",
                                    OneLine(Head(tag, 100))));
  }

  Builder& builder_;
  std::string_view text_;
  std::optional<size_t> last_start_;
};

// yaml-cpp scans a whole [...] or {...} before it gives the first event for it, at up to 300 bytes for each token.
// So the builder's limits would come too late.
class MeteredInput : public std::stringbuf {
 public:
  MeteredInput(std::string text, const Builder& builder) : std::stringbuf(std::move(text)), builder_(builder) {}

 private:
  std::streamsize xsgetn(char* into, std::streamsize most) override {
    constexpr size_t kMaxMarks = 500'000;
    constexpr std::string_view kMarks = "[]{},:?-&*!#\"'";
    if (std::exchange(values_seen_, builder_.values_seen()) != builder_.values_seen()) marks_ = 0;
    const std::streamsize size = std::stringbuf::xsgetn(into, most);
    marks_ += static_cast<size_t>(std::count_if(into, into + size, [&](char byte) { return kMarks.contains(byte); }));
    if (marks_ <= kMaxMarks) return size;
    throw Refusal(
        static_cast<int>(std::count(eback(), gptr(), '\n')) + 1,
        fmt::format("one value has more than {} punctuation marks; write it in block style or as JSON", kMaxMarks));
  }

  const Builder& builder_;
  size_t values_seen_ = 0;
  size_t marks_ = 0;  // Since the last value. Nearly every token has one.
};

// nlohmann's SAX interface, which fixes these names.
class JsonEvents {
 public:
  JsonEvents(Builder& builder, std::istringstream& input) : builder_(builder), input_(input) {}

  bool null() { return Scalar(nullptr); }
  bool boolean(bool value) { return Scalar(value); }
  bool number_integer(json::number_integer_t value) { return Scalar(value); }
  bool number_unsigned(json::number_unsigned_t value) { return Scalar(value); }
  bool number_float(json::number_float_t value, const std::string& /*text*/) { return Scalar(value); }
  bool string(const std::string& value) { return Scalar(value); }
  bool key(const std::string& name) { return Scalar(name); }
  bool start_object(size_t /*size*/) { return Open(json::object()); }
  bool start_array(size_t /*size*/) { return Open(json::array()); }
  bool end_object() { return Close(); }
  bool end_array() { return Close(); }
  static bool binary(const json::binary_t& /*value*/) { return false; }
  static bool parse_error(size_t /*at*/, const std::string& /*token*/, const json::exception& /*error*/) {
    return false;
  }

 private:
  bool Scalar(json value) {
    builder_.Scalar(std::move(value), Line());
    return true;
  }
  bool Open(json empty) {
    builder_.Open(std::move(empty), Line());
    return true;
  }
  bool Close() {
    builder_.Close();
    return true;
  }

  // Leaves out the last character read, which after a number may be the line's end.
  int Line() {
    const auto read = static_cast<size_t>(input_.rdbuf()->pubseekoff(0, std::ios::cur, std::ios::in)) - 1;
    line_ += static_cast<int>(std::ranges::count(input_.view().substr(counted_, read - counted_), '\n'));
    counted_ = read;
    return line_;
  }

  Builder& builder_;
  std::istringstream& input_;
  size_t counted_ = 0;
  int line_ = 1;
};

// Gives nothing if the text is not JSON. yaml-cpp would reject JSON's surrogate pairs.
std::optional<std::vector<Document>> ReadJson(const std::string& text) {
  Builder builder;
  std::istringstream input(text);
  JsonEvents events(builder, input);
  while (!(input >> std::ws).eof()) {
    if (input.peek() != '{' && input.peek() != '[') return std::nullopt;
    if (!json::sax_parse(input, &events, json::input_format_t::json, /*strict=*/false)) return std::nullopt;
  }
  return builder.TakeDocuments();
}

std::vector<Document> ReadYaml(const std::string& text) {
  Builder builder;
  // Without an end marker, an unclosed quote takes the rest of the input and raises no error.
  MeteredInput buffer(text + (text.ends_with('\n') ? "...\n" : "\n...\n"), builder);
  std::istream input(&buffer);
  YamlEvents events(builder, buffer.view());
  YAML::Parser parser(input);
  while (parser.HandleNextDocument(events)) {
  }
  return builder.TakeDocuments();
}

std::string Explain(const YAML::Exception& error) {
  if (error.msg == YAML::ErrorMsg::DOC_IN_SCALAR) return "a quote opened on or before this line is never closed";
  return OneLine(RepairEscapes(error.msg));
}

}  // namespace

Result<std::vector<Document>> ReadDocuments(std::string_view text) {
  if (text.size() > kMaxInputBytes) {
    return ErrorAt(1, fmt::format("the input is larger than {} MiB", kMaxInputBytes >> 20U));
  }
  const auto clean = Normalize(text);
  if (!clean) return Error(clean.error());
  // The end marker's line is not the user's.
  const int last_line = static_cast<int>(std::ranges::count(*clean, '\n')) + (clean->ends_with('\n') ? 0 : 1);
  const auto syntax_error = [&](int line, const std::string& symptom) {
    const auto typo = FindTypo(*clean, line);
    return typo ? ErrorAt(typo->line, typo->what()) : ErrorAt(line, symptom);
  };
  try {
    if (auto documents = ReadJson(*clean)) return *std::move(documents);
    return ReadYaml(*clean);
  } catch (const SyntaxRefusal& refusal) {
    return syntax_error(std::min(refusal.line, last_line), refusal.what());
  } catch (const Refusal& refusal) {
    return ErrorAt(std::min(refusal.line, last_line), refusal.what());
  } catch (const YAML::Exception& error) {
    return syntax_error(std::clamp(error.mark.line + 1, 1, last_line), Explain(error));
  }
}

}  // namespace shunter::yaml
