#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <utility>
#include <vector>

#include "api/cluster.h"
#include "cli/render_command.h"
#include "devices/catalogue.h"
#include "sim/node.h"
#include "sim/value.h"

// Pieces of manifests are the members of a YAML flow map, without its braces.
namespace shunter::test {

using sim::Node;
using sim::Value;

// Inputs, each with what it should give.
using Cases = std::vector<std::pair<std::string, std::string>>;

const devices::Catalogue& BuiltIn();

// The text must hold one document.
Value Yaml(const std::string& text);
api::Node Decode(const Node& node);

// Each is a document of one line, with the separator that ends it.
std::string Job(const std::string& spec, const std::string& metadata = "name: train");
// It replaces the default runtime.
std::string Runtime(const std::string& pod_template, const std::string& spec = "mlPolicy: {torch: {}}");
std::string Document(const Node& node);

std::string Choices(const std::string& list);

// As `shunter render -o json` does.
Result<cli::Rendered> TryRender(const std::string& text, int choice = 0);
std::string Refusal(const std::string& text);

}  // namespace shunter::test
