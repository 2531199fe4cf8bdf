#include "cli/terminal.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "kube/connection/environment.h"

namespace shunter::cli {

Style Style::OfOutput() {
  const bool terminal = isatty(STDOUT_FILENO) == 1;
  winsize size{};
  ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
  return {.terminal = terminal,
          .colour = terminal && kube::Variable("NO_COLOR").empty() && kube::Variable("TERM") != "dumb",
          .columns = size.ws_col};
}

std::string Style::Paint(std::string_view text, Colour with) const {
  static constexpr auto kCodes = std::to_array({0, 32, 33, 31, 34, 2});
  if (!colour || with == Colour::kNone) return std::string(text);
  return fmt::format("\x1b[{}m{}\x1b[0m", kCodes.at(static_cast<size_t>(with)), text);
}

std::string Dashed(std::string_view text) { return text.empty() ? "-" : OneLine(text); }

std::string DescribePublication(std::string_view what, Time as_of, Time now) {
  return fmt::format("\n{} as the operator last published them, {} ago.\n", what,
                     FormatDuration(std::max(now - as_of, Duration())));
}

std::string FormatTable(const std::vector<Row>& rows, const Style& style) {
  constexpr size_t kGap = 3;
  std::vector<size_t> widths;
  for (const Row& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i + 1 < row.size(); ++i) widths[i] = std::max(widths[i], row[i].text.size());
  }
  std::string table;
  for (const Row& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      table += style.Paint(row[i].text, row[i].colour);
      if (i + 1 < row.size()) table.append(widths[i] - row[i].text.size() + kGap, ' ');
    }
    table.erase(table.find_last_not_of(' ') + 1);
    table += '\n';
  }
  return table;
}

}  // namespace shunter::cli
