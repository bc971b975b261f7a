// The command line, parsed and checked.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/format.h"

namespace voxport {

enum class Command : uint8_t { print, transcribe, speak, eval, export_model, inspect, list, pull, remove };

// As typed: what the words mean is for the library to say. Text that was not given is empty.
struct Arguments {
  Command command = Command::print;
  std::string text;  // The help or the version, for `print`.

  std::vector<std::string> inputs;  // Recordings, texts, a manifest, or the models to pull or remove.
  std::string output;
  std::string format;
  bool json = false;
  bool tensors = false;

  std::string model;
  std::string base;
  std::string vocoder;
  std::string revision;
  std::string token;
  std::string cache_dir;
  bool offline = false;
  bool force_download = false;

  std::string precision;
  std::string engine;
  std::string device;
  std::vector<std::string> engine_options;
  std::optional<int64_t> group_size;
  int threads = 0;

  std::string language;
  std::string prompt;
  bool itn = false;
  bool translate = false;
  bool no_vad = false;

  std::optional<std::string> spoken_text;
  std::string voice;
  std::string seed;
  std::string lexicon;
  std::optional<double> speed;
  std::optional<double> threshold;
  std::optional<double> min_length_ratio;
  std::optional<double> max_length_ratio;

  std::vector<std::string> precisions;
  std::string layout;
  std::optional<int> opset;
  std::optional<double> window;
  bool no_verify = false;
};

struct DefaultModels {
  std::string_view recognition;
  std::string_view synthesis;
};

// `words` start with the program's name. Throws a usage error.
Arguments parse_arguments(std::span<const char* const> words, const DefaultModels& defaults);

}  // namespace voxport
