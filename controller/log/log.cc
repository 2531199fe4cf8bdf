#include "log/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <memory>
#include <nlohmann/json.hpp>

namespace shunter::log {
namespace {

struct LevelName {
  Level level;
  std::string_view name;
  spdlog::level::level_enum severity;
};

// In the order of Level.
constexpr std::array<LevelName, 4> kLevels = {{{Level::kDebug, "debug", spdlog::level::debug},
                                               {Level::kInfo, "info", spdlog::level::info},
                                               {Level::kWarn, "warn", spdlog::level::warn},
                                               {Level::kError, "error", spdlog::level::err}}};

struct Output {
  Output() {
    text.set_pattern("time=%Y-%m-%dT%H:%M:%S.%eZ %v", spdlog::pattern_time_type::utc);
    json.set_pattern(R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ",%v})", spdlog::pattern_time_type::utc);
  }

  spdlog::logger text{"text", std::make_shared<spdlog::sinks::stderr_sink_mt>()};
  spdlog::logger json{"json", std::make_shared<spdlog::sinks::stderr_sink_mt>()};
  std::atomic<Format> format = Format::kText;
};

// Never destroyed, because other threads may log while the process exits.
Output& TheOutput() {
  static auto* const output = new Output;
  return *output;
}

std::string Quoted(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', /*ensure_ascii=*/true, nlohmann::json::error_handler_t::replace);
}

std::string QuotedIfNeeded(std::string_view text) {
  const auto is_plain = [](char letter) {
    return letter > ' ' && letter < '\x7f' && letter != '"' && letter != '=' && letter != '\\';
  };
  return !text.empty() && std::ranges::all_of(text, is_plain) ? std::string(text) : Quoted(text);
}

std::string AsText(std::string_view level, std::string_view message, Fields fields) {
  std::string line = fmt::format("level={} msg={}", level, QuotedIfNeeded(message));
  for (const Field& field : fields) line += fmt::format(" {}={}", field.key, QuotedIfNeeded(field.value));
  return line;
}

std::string AsJson(std::string_view level, std::string_view message, Fields fields) {
  std::string line = fmt::format(R"("level":"{}","msg":{})", level, Quoted(message));
  for (const Field& field : fields) {
    line += fmt::format(",{}:{}", Quoted(field.key), field.is_text ? Quoted(field.value) : field.value);
  }
  return line;
}

void Emit(Level level, std::string_view message, Fields fields) {
  const LevelName& entry = kLevels.at(static_cast<size_t>(level));
  Output& output = TheOutput();
  const bool json = output.format == Format::kJson;
  spdlog::logger& logger = json ? output.json : output.text;
  if (!logger.should_log(entry.severity)) return;
  logger.log(entry.severity, json ? AsJson(entry.name, message, fields) : AsText(entry.name, message, fields));
}

}  // namespace

std::optional<Level> ParseLevel(std::string_view name) {
  const auto* entry = std::ranges::find(kLevels, name, &LevelName::name);
  if (entry == kLevels.end()) return std::nullopt;
  return entry->level;
}

std::optional<Format> ParseFormat(std::string_view name) {
  if (name == "text") return Format::kText;
  if (name == "json") return Format::kJson;
  return std::nullopt;
}

void Configure(Level level, Format format) {
  Output& output = TheOutput();
  const auto severity = kLevels.at(static_cast<size_t>(level)).severity;
  output.text.set_level(severity);
  output.json.set_level(severity);
  output.format = format;
}

void Debug(std::string_view message, Fields fields) { Emit(Level::kDebug, message, fields); }
void Info(std::string_view message, Fields fields) { Emit(Level::kInfo, message, fields); }
void Warn(std::string_view message, Fields fields) { Emit(Level::kWarn, message, fields); }
void Error(std::string_view message, Fields fields) { Emit(Level::kError, message, fields); }

}  // namespace shunter::log
