#include "convert/export/usage.h"

#include <algorithm>

#include "checkpoint/config/config.h"
#include "convert/tasks/check.h"
#include "formats/format.h"
#include "models/registry.h"

namespace voxport {
namespace {

// What each {NAME} of LayoutEntry::python stands for, in Python.
using Arguments = std::map<std::string, std::string>;

std::string python_text(std::string_view text) {
  return fmt(R"("{}")", replace_all(replace_all(replace_all(text, "\\", "\\\\"), "\"", "\\\""), "\n", "\\n"));
}

Arguments arguments_of(const Manifest& manifest, const fs::path& folder) {
  const Precision precision = manifest.graphs.at(0).precision;
  Arguments arguments = {{"folder", python_text(folder.string())},
                         {"first", python_text((folder / manifest.graphs[0].files[0]).string())},
                         {"quantization", precision == Precision::fp32 ? "None" : python_text(name_of(precision))}};
  // A name may start with the model's, as in "base-encoder". The first precision comes first, and stays.
  const auto add = [&](const std::string& name, const std::string& file) {
    arguments.emplace(name.substr(name.rfind('-') + 1), python_text((folder / file).string()));
  };
  bool has_one_precision = true;
  for (const GraphEntry& graph : manifest.graphs) {
    add(graph.name, graph.files[0]);
    arguments.emplace(graph.name + ".name", python_text(fs::path(graph.files[0]).filename().native()));
    has_one_precision &= graph.precision == precision;
  }
  if (has_one_precision || precision == Precision::fp32) arguments["plain_folder"] = arguments["folder"];
  for (const std::string& file : manifest.files) add(file, file);
  if (arguments.contains("config.json")) {
    const Config config = Config::parse_json(Bytes::map(folder / "config.json").view(), "config.json");
    arguments["model_type"] = python_text(config["model_type"].text_or(""));
  }
  return arguments;
}

// Empty if it names what the bundle lacks.
std::string filled(std::string_view loader, const Arguments& arguments) {
  std::string text;
  for (size_t open = 0; (open = loader.find('{')) != std::string_view::npos;) {
    const size_t close = loader.find('}');
    const auto argument = arguments.find(std::string(loader.substr(open + 1, close - open - 1)));
    if (argument == arguments.end()) return {};
    text.append(loader.substr(0, open)).append(argument->second);
    loader.remove_prefix(close + 1);
  }
  return text.append(loader);
}

}  // namespace

Usage usage_of(const Manifest& manifest, const fs::path& folder) {
  const Family& family = family_named(manifest.family);
  const auto listed = std::ranges::find_if(family.layouts, [&](const LayoutEntry& each) {
    return each.format == manifest.format && each.name == manifest.layout;
  });
  const LayoutEntry layout = listed != family.layouts.end() ? *listed : LayoutEntry();
  const Task& task = family.loader.task();
  Usage usage = layout.is_partial ? Usage() : Usage{.task = task.name, .compares_words = check_of(task).counts_words};
  std::vector<std::string_view> loaders = layout.python;
  const std::string plain = fmt("{}({{first}})", format_named(manifest.format).python_loader);
  loaders.push_back(plain);
  const Arguments arguments = arguments_of(manifest, folder);
  for (const std::string_view loader : loaders) {
    if (usage.python.empty()) usage.python = filled(loader, arguments);
  }
  return usage;
}

}  // namespace voxport
