#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace shunter::simulator {

// One row of a table whose columns are found by name. It keeps the first mistake that is found in it.
class CsvRow {
 public:
  CsvRow(const std::vector<std::string>& columns, const std::vector<std::string>& cells, char separator)
      : columns_(columns), cells_(cells), separator_(separator) {}

  // Empty if the table has no such column.
  std::string_view Text(std::string_view column) const;
  // A whole number, as a spreadsheet may write it.
  int64_t Count(std::string_view column, int64_t least, int64_t most);
  // The same, but a fraction is rounded.
  int64_t Rounded(std::string_view column, int64_t least, int64_t most);
  // Or kept.
  double Number(std::string_view column, int64_t least, int64_t most);
  void Fail(std::string_view column, std::string_view cause);

  const std::optional<std::string>& error() const { return error_; }

 private:
  const std::vector<std::string>& columns_;
  const std::vector<std::string>& cells_;
  const char separator_;
  std::optional<std::string> error_;
};

struct CsvColumns {
  std::vector<std::string> required;
  std::vector<std::string> optional;
};

// Calls `read` for each row below the header, which is the first line that names the required columns. Commas,
// semicolons or tabs part the cells. Every error begins "line N: ".
Result<void> ReadCsv(std::string_view text, const CsvColumns& columns, const std::function<void(CsvRow&)>& read);

// Quoted where it must be, and never a formula to a spreadsheet.
std::string CsvCell(std::string_view text);

}  // namespace shunter::simulator
