// A read-only tree of settings, from JSON, YAML or a pickle. Its errors name the file and the key.
#pragma once

#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "base/format.h"

namespace voxport {

class Config {
 public:
  // An absent value.
  Config() = default;
  // `origin` is what errors call it, usually the file's name. Objects keep the order of their keys.
  Config(nlohmann::ordered_json tree, std::string origin);
  // Both take text as people save it: see decode_text.
  static Config parse_json(std::string_view bytes, std::string origin);
  static Config parse_yaml(std::string_view bytes, std::string origin);

  // Never throws: the result is absent if this is no object or lacks the key.
  Config operator[](std::string_view key) const;
  // False if absent or null.
  explicit operator bool() const;
  // True also if the key is there and its value is null.
  bool has(std::string_view key) const;
  bool is_object() const;
  bool is_list() const;
  bool is_text() const;

  // These throw if the value is absent or of another type.
  int64_t integer() const;
  // An integer from 1 to 2^24: a width, a count of layers or the like.
  int64_t size() const;
  double number() const;
  bool boolean() const;
  std::string text() const;
  std::vector<int64_t> integers() const;
  std::vector<Config> items() const;
  std::vector<std::string> keys() const;
  // The way to walk a large object: operator[] searches the keys one by one.
  std::vector<std::pair<std::string, Config>> entries() const;

  // These give the fallback for an absent or null value, and throw on one of another type.
  int64_t integer_or(int64_t fallback) const;
  int64_t size_or(int64_t fallback) const;
  double number_or(double fallback) const;
  bool boolean_or(bool fallback) const;
  std::string text_or(std::string_view fallback) const;

  // Refuses, by name, a setting that is present and not one of `supported`. Values are compared as written in JSON
  // without quotes: "true", "16000", "hamming", "[-1,-1]". Null counts as absent, and with an empty list only those
  // pass.
  void expect(std::initializer_list<std::string_view> supported) const;

  // As in "config.yaml: encoder_conf.kernel_size".
  std::string where() const;
  // Null if absent.
  const nlohmann::ordered_json& json() const;

 private:
  Config child(const nlohmann::ordered_json* node, std::string path) const;
  void require_type(bool matches, std::string_view expected) const;

  std::shared_ptr<const nlohmann::ordered_json> node_;
  std::string origin_;
  std::string path_;
};

}  // namespace voxport
