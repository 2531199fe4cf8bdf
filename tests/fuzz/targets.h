#pragma once

#include <array>
#include <source_location>
#include <string_view>

// Each target feeds any bytes to a parser, and aborts if what comes out breaks a rule. Its seeds are in seeds/<name>.
namespace shunter::fuzz {

void FuzzAnnotation(std::string_view input);
void FuzzChannel(std::string_view input);
void FuzzKubeconfig(std::string_view input);
void FuzzObjects(std::string_view input);
void FuzzQuantity(std::string_view input);
void FuzzWatch(std::string_view input);
void FuzzYaml(std::string_view input);

struct Target {
  std::string_view name;
  void (*run)(std::string_view input);
};

inline constexpr auto kTargets = std::to_array<Target>({{"annotation", FuzzAnnotation},
                                                        {"channel", FuzzChannel},
                                                        {"kubeconfig", FuzzKubeconfig},
                                                        {"objects", FuzzObjects},
                                                        {"quantity", FuzzQuantity},
                                                        {"watch", FuzzWatch},
                                                        {"yaml", FuzzYaml}});

// Aborts unless the rule holds.
void Expect(bool holds, std::string_view rule, std::source_location where = std::source_location::current());

}  // namespace shunter::fuzz
