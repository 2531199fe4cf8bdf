#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>
#include "base/time.h"

// Text for people.
namespace shunter::cli {

enum class Colour : uint8_t { kNone, kGreen, kYellow, kRed, kBlue, kDim };

struct Style {
  bool terminal = false;  // Bars are drawn.
  bool colour = false;
  size_t columns = 0;  // Of the terminal, if it tells.

  // For standard output. NO_COLOR and TERM=dumb turn colour off.
  static Style OfOutput();
  std::string Paint(std::string_view text, Colour with) const;
};

struct Cell {
  std::string text;
  Colour colour = Colour::kNone;
};
using Row = std::vector<Cell>;

// The text on one line, or a dash for none.
std::string Dashed(std::string_view text);

// The line under what the operator has published.
std::string DescribePublication(std::string_view what, Time as_of, Time now);

// Aligned columns, as kubectl prints them. The last cell of a row may be of any width.
std::string FormatTable(const std::vector<Row>& rows, const Style& style);

}  // namespace shunter::cli
