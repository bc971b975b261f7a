// Builds a Config value by value, within limits. Every format of settings is read through it.
#pragma once

#include "checkpoint/config/config.h"

namespace voxport {

constexpr size_t kMaxSettingsDepth = 100;
// For formats in which one value can stand for another, so that a small file can describe a vast tree.
constexpr uint64_t kMaxExpandedSettingsBytes = 64'000'000;

class TreeBuilder {
 public:
  // What each value counts towards the limit, beside its text.
  static constexpr uint64_t kValueBytes = 32;

  explicit TreeBuilder(uint64_t max_bytes = kMaxExpandedSettingsBytes);
  TreeBuilder(const TreeBuilder&) = delete;
  TreeBuilder& operator=(const TreeBuilder&) = delete;
  ~TreeBuilder();

  void null();
  void boolean(bool value);
  void integer(int64_t value);
  void number(double value);
  void text(std::string_view value);
  void copy(const nlohmann::ordered_json& value);

  void begin_list();
  void begin_object();
  // Of the next value. A repeated key keeps its first place and its last value, as in Python.
  void key(std::string_view name);
  void end();

  // Counts work that adds no value towards the limit.
  void spend(uint64_t bytes);
  uint64_t spent() const { return spent_; }

  Config finish(std::string origin);

 private:
  struct Level;
  void begin(bool is_object);
  void add(nlohmann::ordered_json&& value);

  std::vector<Level> levels_;
  uint64_t max_bytes_;
  uint64_t spent_ = 0;
};

// Throws if `depth` levels are more than settings may have.
void check_settings_depth(size_t depth);

}  // namespace voxport
