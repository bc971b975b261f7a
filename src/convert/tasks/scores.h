// How a whole model's results compare with fp32's, in a form that reports show without knowing the task.
#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "text/scoring/error_rate.h"

namespace voxport {

// Rows of cells.
using Table = std::vector<std::vector<std::string>>;

// What JSON gives of one sample, in order.
using SampleFields = std::vector<std::pair<std::string, std::variant<std::nullptr_t, std::string, int64_t, double>>>;

struct Scores {
  // Empty if the whole model was not run. Then so is all the rest.
  std::vector<SampleFields> samples;
  // Of the words of all samples, for a task that gives words.
  EditCounts edits;
  // What is wrong with the model, each as a clause to follow the name of its precision.
  std::vector<std::string> faults;
  // Whether the result for the first sample is fp32's, but for rounding.
  bool first_is_same = false;

  // A row for the summary: a name and a value.
  std::vector<std::string> summary;
  // For the report's page: a heading row, then a row for each sample.
  std::string title;
  Table table;
  // The table's columns are a name, fp32's text and the model's, whose differing words are to be marked.
  bool table_has_transcripts = false;

  // For the manifest, of the first sample: see GraphEntry.
  std::string sample_text;
  std::optional<int64_t> word_differences;
};

}  // namespace voxport
