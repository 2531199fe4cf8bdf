#include "log/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <algorithm>
#include <atomic>
#include <memory>
#include <nlohmann/json.hpp>

namespace shunter::log {
namespace {

std::atomic<Level> least_level = Level::kInfo;
std::atomic<Format> line_format = Format::kText;

// Never destroyed, because other threads may log while the process exits.
spdlog::logger& LoggerFor(Format format) {
  const auto make = [](const char* pattern) {
    auto* logger = new spdlog::logger("", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    logger->set_pattern(pattern, spdlog::pattern_time_type::utc);
    return logger;
  };
  static auto* const text = make("time=%Y-%m-%dT%H:%M:%S.%eZ %v");
  static auto* const json = make(R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ",%v})");
  return format == Format::kJson ? *json : *text;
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
  if (level < least_level) return;
  const std::string_view name = kLevelNames.at(static_cast<size_t>(level));
  const Format format = line_format;
  LoggerFor(format).info(format == Format::kJson ? AsJson(name, message, fields) : AsText(name, message, fields));
}

}  // namespace

Level LevelNamed(std::string_view name) {
  return static_cast<Level>(std::ranges::find(kLevelNames, name) - kLevelNames.begin());
}

void Configure(Level level, Format format) {
  least_level = level;
  line_format = format;
}

void Debug(std::string_view message, Fields fields) { Emit(Level::kDebug, message, fields); }
void Info(std::string_view message, Fields fields) { Emit(Level::kInfo, message, fields); }
void Warn(std::string_view message, Fields fields) { Emit(Level::kWarn, message, fields); }
void Error(std::string_view message, Fields fields) { Emit(Level::kError, message, fields); }

}  // namespace shunter::log
