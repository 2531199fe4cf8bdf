#include "simulator/trace/csv.h"

#include <csv.h>
#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>

#include "base/text.h"
#include "yaml/yaml.h"

namespace shunter::simulator {
namespace {

using Cells = std::vector<std::string>;

// A title or notes may stand above the header.
constexpr int kLastLineOfHeader = 100;

std::unexpected<std::string> AtLine(int line, std::string_view cause) {
  return Error(fmt::format("line {}: {}", line, cause));
}

// Gives libcsv a line at a time, so that each record's line is known.
class Records {
 public:
  Records(std::string_view text, char separator) : rest_(text) {
    csv_init(&parser_, CSV_REPALL_NL);
    csv_set_delim(&parser_, static_cast<unsigned char>(separator));
  }
  Records(const Records&) = delete;
  Records& operator=(const Records&) = delete;
  ~Records() { csv_free(&parser_); }

  // False at the end. The text must end in a line break.
  bool Next() {
    cells_.clear();
    line_ = lines_read_ + 1;
    for (whole_ = false; !whole_ && !rest_.empty(); ++lines_read_) {
      const size_t length = rest_.find('\n') + 1;
      csv_parse(&parser_, rest_.data(), length, AddCell, EndRecord, this);
      rest_.remove_prefix(length);
    }
    return whole_;
  }

  const Cells& cells() const { return cells_; }
  int line() const { return line_; }
  bool IsInQuotes() const { return line_ <= lines_read_ && !whole_; }

 private:
  static void AddCell(void* cell, size_t size, void* self) {
    static_cast<Records*>(self)->cells_.emplace_back(Trim({static_cast<const char*>(cell), size}));
  }
  static void EndRecord(int /*terminator*/, void* self) { static_cast<Records*>(self)->whole_ = true; }

  csv_parser parser_{};
  std::string_view rest_;
  Cells cells_;
  int line_ = 0;
  int lines_read_ = 0;
  bool whole_ = false;
};

// "Submit S" is "submit_s".
Cells ColumnNames(Cells cells) {
  static const RE2 kGap(R"([\s\p{Zs}_-]+)");
  static const RE2 kEnds("^_|_$");
  for (std::string& cell : cells) {
    cell = Lower(cell);
    RE2::GlobalReplace(&cell, kGap, "_");
    RE2::GlobalReplace(&cell, kEnds, "");
  }
  return cells;
}

struct Header {
  char separator = ',';
  int line = 1;
  Cells names;
  Cells missing;
};

// The line that comes closest.
Header FindHeader(std::string_view text, const Cells& required) {
  Header best{.missing = required};
  for (const char separator : {',', ';', '\t'}) {
    for (Records records(text, separator); records.Next() && records.line() <= kLastLineOfHeader;) {
      Header header{separator, records.line(), ColumnNames(records.cells()), required};
      std::erase_if(header.missing,
                    [&](const std::string& name) { return std::ranges::count(header.names, name) > 0; });
      if (header.missing.size() < best.missing.size()) best = std::move(header);
    }
  }
  return best;
}

std::optional<std::string> FaultOf(const Header& header, const CsvColumns& columns) {
  if (!header.missing.empty()) {
    return fmt::format("the header has no column {}; it needs {}", Join(header.missing, " and no "),
                       Join(columns.required, ", "));
  }
  Cells known = columns.required;
  known.insert(known.end(), columns.optional.begin(), columns.optional.end());
  Cells absent = columns.optional;
  std::erase_if(absent, [&](const std::string& name) { return std::ranges::count(header.names, name) > 0; });
  for (const std::string& name : header.names) {
    const bool is_known = std::ranges::count(known, name) > 0;
    if (is_known && std::ranges::count(header.names, name) > 1)
      return fmt::format("the column {} is there twice", name);
    // Passing over "limit" or "teams" would give a wrong result with no sign of it.
    if (const Cells meant = Nearest(name, absent, 1); !is_known && !meant.empty())
      return fmt::format("the column \"{}\" is unknown; call it {}, or remove it", OneLine(name), meant[0]);
  }
  return std::nullopt;
}

}  // namespace

std::string_view CsvRow::Text(std::string_view column) const {
  const auto index = static_cast<size_t>(std::ranges::find(columns_, column) - columns_.begin());
  return index < std::min(columns_.size(), cells_.size()) ? std::string_view(cells_[index]) : std::string_view();
}

void CsvRow::Fail(std::string_view column, std::string_view cause) {
  const std::string_view text = Text(column);
  if (!error_)
    error_ = fmt::format("{}: {} {}", column,
                         text.empty() ? "an empty cell" : fmt::format("\"{}\"", Head(OneLine(text), 63)), cause);
}

double CsvRow::Number(std::string_view column, int64_t least, int64_t most) {
  static const RE2 kPlain(R"(([+-]?\d+)(?:([.,])(\d+))?([eE][+-]?\d+)?)");
  static const RE2 kGrouped(R"(([+-]?[1-9]\d{0,2}(?:(?:,\d{3})+|(?:\.\d{3})+|(?:[\p{Zs}'’]\d{3})+))(?:[.,](\d+))?)");
  static const RE2 kMarks(R"([^\d+-])");
  const std::string text(Text(column));
  std::string whole;
  std::string mark;
  std::string fraction;
  std::string exponent;
  const bool plain = RE2::FullMatch(text, kPlain, &whole, &mark, &fraction, &exponent);
  // Where commas part the cells, they are no decimal marks.
  const bool grouped =
      (!plain || mark != "." || separator_ != ',') && RE2::FullMatch(text, kGrouped, &whole, &fraction);
  if (plain && grouped && separator_ != ',') {
    Fail(column,
         "may be thousands or a fraction; format the column with no thousands separator, and not with three decimals");
  } else if (!plain && !grouped) {
    Fail(column, "is not a number; write a plain one, with no unit");
  }
  if (grouped) RE2::GlobalReplace(&whole, kMarks, "");
  const double number = std::strtod(fmt::format("{}.{}0{}", whole, fraction, exponent).c_str(), nullptr);
  if (number < static_cast<double>(least)) Fail(column, fmt::format("must be at least {}", least));
  if (number > static_cast<double>(most)) Fail(column, fmt::format("must be at most {}", most));
  return error_ ? static_cast<double>(least) : number;
}

int64_t CsvRow::Rounded(std::string_view column, int64_t least, int64_t most) {
  return std::llround(Number(column, least, most));
}

int64_t CsvRow::Count(std::string_view column, int64_t least, int64_t most) {
  const double number = Number(column, least, most);
  if (number != std::trunc(number)) Fail(column, "must be a whole number");
  return std::llround(number);
}

Result<void> ReadCsv(std::string_view text, const CsvColumns& columns, const std::function<void(CsvRow&)>& read) {
  if (text.size() > yaml::kMaxInputBytes)
    return AtLine(1, fmt::format("the file is larger than {} MiB; split it", yaml::kMaxInputBytes >> 20U));
  auto clean = yaml::Normalize(text);
  if (!clean) return Error(clean.error());
  *clean += '\n';
  const Header header = FindHeader(*clean, columns.required);
  if (const auto fault = FaultOf(header, columns)) return AtLine(header.line, *fault);
  Records records(*clean, header.separator);
  while (records.Next()) {
    const Cells& cells = records.cells();
    const auto last = std::ranges::find_if_not(cells.rbegin(), cells.rend(), &std::string::empty).base();
    if (records.line() <= header.line || last == cells.begin()) continue;
    if (last - cells.begin() > std::ssize(header.names)) {
      return AtLine(records.line(), fmt::format("the row has {} cells, and the header {}; put a cell that holds the "
                                                "separator in quotes",
                                                last - cells.begin(), header.names.size()));
    }
    CsvRow row(header.names, cells, header.separator);
    read(row);
    // Files that were joined repeat their header.
    if (row.error() && ColumnNames(cells) != header.names) return AtLine(records.line(), *row.error());
  }
  if (records.IsInQuotes()) return AtLine(records.line(), "a quote is never closed");
  return {};
}

std::string CsvCell(std::string_view text) {
  std::string plain = (text.find_first_of("=+-@") == 0 ? "'" : "") + OneLine(text);
  if (plain.find_first_of(",;\"") == std::string::npos) return plain;
  std::string quoted(csv_write(nullptr, 0, plain.data(), plain.size()), ' ');
  csv_write(quoted.data(), quoted.size(), plain.data(), plain.size());
  return quoted;
}

}  // namespace shunter::simulator
