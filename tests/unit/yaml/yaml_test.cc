#include "yaml/yaml.h"

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <nlohmann/json.hpp>
#include <random>

namespace shunter::yaml {
namespace {

using nlohmann::json;
using testing::HasSubstr;
using testing::StartsWith;

// Each document as compact JSON, with a space between them, or else the error.
std::string Read(std::string_view text) {
  const auto documents = ReadDocuments(text);
  if (!documents) return documents.error();
  std::string all;
  for (const Document& document : *documents) all += (all.empty() ? "" : " ") + document.value().dump();
  return all;
}

std::string Utf16(std::u16string_view text, bool big_endian) {
  std::string bytes;
  for (const char16_t unit : text) {
    const char high = static_cast<char>(unit >> 8U);
    const char low = static_cast<char>(unit);
    bytes += big_endian ? std::string{high, low} : std::string{low, high};
  }
  return bytes;
}

TEST(ReadDocuments, ReadsEveryDocumentAndSkipsEmptyOnes) {
  EXPECT_EQ(Read("---\n# nothing\n---\na: 1\n...\n---\n---\n- b\n"), R"({"a":1} ["b"])");
  EXPECT_EQ(Read("a: é\n...\nb: 2\n...\n%YAML 1.1\n---\nc: 3\n...\n"), R"({"a":"é"} {"b":2} {"c":3})");
  EXPECT_EQ(Read(""), "");
  EXPECT_EQ(Read("# only a comment"), "");
}

TEST(ReadDocuments, RefusesAStrayCommaInsteadOfRunningOutOfMemory) {
  EXPECT_THAT(Read("{a: 1},"), StartsWith("line 1: unexpected text"));
  EXPECT_THAT(Read("a: 1\n---\n,\n"), StartsWith("line 3: "));
}

TEST(ReadDocuments, RefusesTextAfterTheEndOfADocument) {
  EXPECT_THAT(Read("{a: 1}\nb: 2\n"), StartsWith("line 2: "));
  EXPECT_THAT(Read("  a: 1\nb: 2\n"), StartsWith("line 2: "));
}

TEST(ReadDocuments, RefusesAnUnclosedQuote) {
  EXPECT_EQ(Read("a: \"open\nb: 2\n"), "line 2: a quote opened on or before this line is never closed");
  EXPECT_THAT(Read("a: 'open"), StartsWith("line 1: a quote"));
}

TEST(ReadDocuments, NamesTheLineOfASyntaxError) { EXPECT_THAT(Read("a: 1\nb: c: d\ne: 2\n"), StartsWith("line 2: ")); }

TEST(ReadDocuments, NamesATabThatIndents) {
  for (const char* text : {"a:\n\tb: 1\n", "a:\n  \tb: 1\n", "a:\n\t- b\n", "a:\n\t- b: 1\n", "  a: 1\n\tb: 2\n"})
    EXPECT_THAT(Read(text), StartsWith("line 2: a tab indents")) << text;
  EXPECT_EQ(Read("a:\t1\nb: |\n  c\n  \td\n"), R"({"a":1,"b":"c\n\td\n"})");
}

TEST(ReadDocuments, NamesASpaceThatIsNone) {
  for (const char* line : {"b:\u00a01", "\u00a0\u00a0b: 1", "b: c\u00a0", "b: \u00a0c", "b: [c,\u00a0d]"})
    EXPECT_THAT(Read(fmt::format("a: 1\n{}\nz: 1\n", line)), StartsWith("line 2: a non-breaking space")) << line;
  EXPECT_THAT(Read("a:\n- name:\u00a0b\n"), StartsWith("line 2: a non-breaking space"));
  EXPECT_THAT(Read("- a\n-\u00a0b\n"), StartsWith("line 2: a non-breaking space"));
  EXPECT_THAT(Read("\u200ba: 1\n"), StartsWith("line 1: a zero-width space"));
  EXPECT_EQ(Read("[5\u00a0km, '\u00a0a']"), "[\"5\u00a0km\",\"\u00a0a\"]");
}

TEST(ReadDocuments, NamesAMarkdownFenceAndACommentInJson) {
  EXPECT_THAT(Read("```yaml\na: 1\n```\n"), StartsWith("line 1: this is a Markdown code fence"));
  EXPECT_THAT(Read("{\"a\": 1}\n```\n"), StartsWith("line 2: this is a Markdown code fence"));
  EXPECT_THAT(Read("Try this:\n\n```\na: 1\n```\n"), StartsWith("line 3: this is a Markdown code fence"));
  EXPECT_EQ(Read("a: |\n  ```\n"), R"({"a":"```\n"})");
  EXPECT_THAT(Read("{\n  // why\n  \"a\": 1\n}\n"), StartsWith("line 2: JSON has no comments"));
}

TEST(ReadDocuments, InfersTypesOnlyForPlainScalars) {
  EXPECT_EQ(Read("['1', \"true\", 'null', !!str 2, !!str yes, !!int '3', 1, true, null, ~]"),
            R"(["1","true","null","2","yes",3,1,true,null,null])");
  EXPECT_EQ(Read("a: |-\n  12\nb:\n"), R"({"a":"12","b":null})");
}

TEST(ReadDocuments, FollowsYaml11AsKubernetesDoes) {
  EXPECT_EQ(Read("[yes, No, ON, off, y, n]"), "[true,false,true,false,true,false]");
  EXPECT_EQ(Read("[0644, 0o644, 0x1F, 0b11, 1_000, -7, +7, 0]"), "[420,420,31,3,1000,-7,7,0]");
  EXPECT_EQ(Read("[1.5, 1e3, .5, -9223372036854775808]"), "[1.5,1000.0,0.5,-9223372036854775808]");
  EXPECT_EQ(Read("[4x4, 0x, 80Gi, 1.2.3, 3g.40gb, 2027-01-04, '12:30', inf, .]"),
            R"(["4x4","0x","80Gi","1.2.3","3g.40gb","2027-01-04","12:30","inf","."])");
}

TEST(ReadDocuments, RefusesWhatJsonCannotHold) {
  EXPECT_THAT(Read("a: .inf"), HasSubstr("must be finite"));
  EXPECT_THAT(Read("a: !Ref b"), HasSubstr("the tag !Ref"));
  EXPECT_THAT(Read("a: !!int b"), HasSubstr("does not fit"));
}

TEST(ReadDocuments, MergesKeysWithExplicitAndEarlierOnesWinning) {
  EXPECT_EQ(Read("- &p {a: 1, b: 1}\n- &q {b: 2, c: 2}\n- {a: 0, <<: [*p, *q]}\n- {<<: *p, b: 3, '<<': 4}\n"),
            R"([{"a":1,"b":1},{"b":2,"c":2},{"a":0,"b":1,"c":2},{"<<":4,"a":1,"b":3}])");
  EXPECT_EQ(Read("a:\n  <<: 1\n"), "line 2: << needs a map or a list of maps");
}

TEST(ReadDocuments, GivesEachAliasItsOwnCopy) {
  EXPECT_EQ(Read("a: &m {k: 1}\nb: {<<: *m, k: 2}\nc: *m\n"), R"({"a":{"k":1},"b":{"k":2},"c":{"k":1}})");
}

TEST(ReadDocuments, RefusesAnAliasCycle) {
  EXPECT_EQ(Read("&a [*a]"), "line 1: an alias refers to a value that contains it");
}

TEST(ReadDocuments, BoundsTheValuesThatAliasesExpandTo) {
  std::string text = "a0: &a0 [x, x]\n";
  for (int i = 1; i < 40; ++i) text += fmt::format("a{0}: &a{0} [*a{1}, *a{1}]\n", i, i - 1);
  EXPECT_THAT(Read(text), HasSubstr("more than 1000000 values"));
}

TEST(ReadDocuments, BoundsTheTextThatAliasesExpandTo) {
  std::string text = "- &a " + std::string(100'000, 'x') + "\n";
  for (int i = 0; i < 1000; ++i) text += "- *a\n";
  EXPECT_THAT(Read(text), HasSubstr("more than 64 MiB"));
}

TEST(ReadDocuments, BoundsDepthWithItsOwnMessage) {
  const auto nested = [](size_t depth, const std::string& core) {
    return std::string(depth, '[') + core + std::string(depth, ']');
  };
  EXPECT_EQ(Read(nested(kMaxDepth, "1")), nested(kMaxDepth, "1"));
  EXPECT_EQ(Read(nested(100'000, "1")), "line 1: values are nested more than 100 deep");
  EXPECT_EQ(Read("a: 1\nb: " + nested(600, "x")), "line 2: values are nested more than 100 deep");
  EXPECT_THAT(Read("a: &a " + nested(60, "x") + "\nb: " + nested(60, "*a")), StartsWith("line 2: values are nested"));
}

TEST(ReadDocuments, BoundsSizeAndDocumentCount) {
  EXPECT_EQ(Read(std::string(kMaxInputBytes + 1, ' ')), "line 1: the input is larger than 32 MiB");
  std::string text;
  for (size_t i = 0; i <= kMaxDocuments; ++i) text += "--- a\n";
  EXPECT_THAT(Read(text), HasSubstr("more than 10000 documents"));
}

TEST(ReadDocuments, RefusesDuplicateKeys) {
  EXPECT_EQ(Read("a: 1\nb: 2\n'a': 3\n"), R"(line 3: duplicate key "a", first set on line 1)");
  EXPECT_EQ(Read("{\"a\": 1,\n\"a\": 2}"), R"(line 2: duplicate key "a", first set on line 1)");
}

TEST(ReadDocuments, RefusesKeysThatAreNotText) {
  EXPECT_THAT(Read("a: 1\nimage: {{ x }}\n"), StartsWith("line 2: a key must be text"));
  EXPECT_EQ(Read("~: 1"), "line 1: a key is missing or null");
  EXPECT_EQ(Read("80: a"), R"({"80":"a"})");
}

TEST(ReadDocuments, StripsAByteOrderMarkFromEachDocument) {
  EXPECT_EQ(Read("\ufeffa: 1\n---\n\ufeffb: 2\n\ufeff---\nc: 3\n"), R"({"a":1} {"b":2} {"c":3})");
}

TEST(ReadDocuments, ReadsUtf16InBothOrders) {
  for (const bool big_endian : {false, true}) {
    EXPECT_EQ(Read(Utf16(u"\ufeffa: é€😀\r\n", big_endian)), R"({"a":"é€😀"})");
    EXPECT_EQ(Read(Utf16(u"a: 1\n", big_endian)),
              "line 1: the text is not valid UTF-8; save the file in that encoding");
    EXPECT_EQ(Read(Utf16(u"\ufeffa: 1\nb: \xD800!", big_endian)), "line 2: the text is not valid UTF-16");
    EXPECT_EQ(Read(Utf16(u"\ufeffa: 1\n", big_endian) + "b"), "line 2: the text is not valid UTF-16");
  }
}

TEST(ReadDocuments, ReadsWindowsLineEnds) { EXPECT_EQ(Read("a: |\r\n  b\r\n  c\r\n"), R"({"a":"b\nc\n"})"); }

TEST(ReadDocuments, GivesOnlyValidUtf8) {
  EXPECT_THAT(Read("a: 1\nb: caf\xE9\n"), StartsWith("line 2: the text is not valid UTF-8"));
  EXPECT_EQ(Read("a: b\x04"), "line 1: control character 0x04 is not allowed");
  EXPECT_EQ(Read(R"(a: "\_é")"), "{\"a\":\"\u00a0é\"}");
}

TEST(ReadDocuments, ReadsJsonWithSurrogatePairsAndTabs) {
  EXPECT_EQ(Read("{\n\t\"a\": \"\\ud83d\\ude00\"\n}\n{\"b\": [1.5, null]}\n"), R"({"a":"😀"} {"b":[1.5,null]})");
}

TEST(Document, TellsTheLineOfAPathOrOfItsNearestAncestor) {
  const auto documents = ReadDocuments(R"(kind: A
---
kind: B
spec:
  env:
    - name: first
    - value: x
      name: second
  limits:
    cpu: 1
    nvidia.com/gpu: 8
)");
  ASSERT_TRUE(documents);
  const Document& document = documents->at(1);
  EXPECT_EQ(document.line(), 3);
  EXPECT_EQ(document.LineOf("spec.env[1].name"), 8);
  EXPECT_EQ(document.LineOf("spec.env[1].missing"), 7);
  EXPECT_EQ(document.LineOf("spec.env[10]"), 5);
  EXPECT_EQ(document.LineOf("spec.limits.nvidia.com/gpu"), 11);
  EXPECT_EQ(document.LineOf("spec.limits[nvidia.com/gpu]"), 11);
  EXPECT_EQ(document.LineOf("status"), 3);
  EXPECT_EQ(document.LineOf(""), 3);
}

TEST(Document, TellsLinesInJsonToo) {
  const auto documents = ReadDocuments("\n{\n\"a\": [\n1\n,\n2\n],\n\"b\": 3}");
  ASSERT_TRUE(documents);
  EXPECT_EQ(documents->at(0).line(), 2);
  EXPECT_EQ(documents->at(0).LineOf("a[0]"), 4);
  EXPECT_EQ(documents->at(0).LineOf("b"), 8);
}

TEST(Write, GivesBlockStyleLikeKubectl) {
  const json value = json::parse(R"({"a": {"b": [{"c": 1, "d": []}, [true, null]], "e": {}}, "f": "one\n  two\n"})");
  EXPECT_EQ(Write(value), "a:\n  b:\n  - c: 1\n    d: []\n  - - true\n    - null\n  e: {}\nf: |\n  one\n    two\n");
}

TEST(Write, QuotesOnlyStringsThatNeedIt) {
  for (const std::string text :
       {"true", "1", "yes", "y", "", "null", "0644", "1e3", "12:30", "2027-01-04", "a: b", "*"}) {
    EXPECT_EQ(Write(text), "\"" + text + "\"\n");
  }
  for (const std::string text : {"example.com/train:1", "--nnodes=4", "80Gi", "4x4", "two words", "$(RANK)"}) {
    EXPECT_EQ(Write(text), text + "\n");
  }
}

TEST(Write, ReadsBackAsTheSameValue) {
  const auto seed = testing::UnitTest::GetInstance()->random_seed();
  SCOPED_TRACE(fmt::format("--gtest_random_seed={}", seed));
  std::mt19937 random(seed);
  const std::vector<std::string> pieces = {" ",  "\n", "\t",   "\r",   ":",      "#",      "-",     "---", "...",
                                           "'",  "\"", "\\",   "a",    "1",      ".",      "_",     "e",   "no",
                                           "<<", "?",  "{",    "]",    ",",      "|",      "&",     "%",   "~",
                                           "é",  "😀", "\x7f", "\x01", "\u0085", "\u2028", "\ufeff"};
  for (int i = 0; i < 5000; ++i) {
    std::string text;
    for (auto length = random() % 6; length > 0; --length) text += pieces[random() % pieces.size()];
    const json value = {{text, json::array({text, {{"k", text}}})}, {"~last", text}};
    ASSERT_EQ(Read(Write(value)), value.dump()) << Write(value);
  }
}

}  // namespace
}  // namespace shunter::yaml
