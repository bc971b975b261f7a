#include "convert/verify/metadata_checks.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/files/text_file.h"
#include "bundle/local_paths.h"
#include "models/registry.h"
#include "text/tokenizers/token_list.h"

namespace voxport {
namespace {

std::string shortened(std::string_view text) {
  constexpr size_t kLongest = 40;
  return repair_utf8(text.substr(0, kLongest)) + (text.size() > kLongest ? "..." : "");
}

// None unless the text is numbers and commas.
std::vector<double> numbers_in(std::string_view text) {
  std::vector<double> numbers;
  for (const std::string_view field : split(text, ',')) {
    const std::optional<double> number = parse_number(trim(field));
    if (!number) return {};
    numbers.push_back(*number);
  }
  return numbers;
}

bool same_numbers(std::vector<double> found, std::vector<double> wanted, bool any_order) {
  if (any_order) {
    std::ranges::sort(found);
    std::ranges::sort(wanted);
  }
  const auto close = [](double a, double b) {
    return b == std::floor(b) && b != 0 ? std::fabs(a - b) < 1e-3 : std::fabs(a - b) <= 1e-4 * std::fabs(b) + 1e-6;
  };
  return std::ranges::equal(found, wanted, close);
}

// The list's own name, without a model's before it; empty for any other file.
std::string_view token_list_ending(std::string_view name) {
  for (const std::string_view ending : {"tokens.txt", "vocab.txt"}) {
    if (name.ends_with(ending)) return ending;
  }
  return {};
}

// Tools have their own names for the blank, and write a space in two ways.
bool same_token(const std::string& found, const std::string& wanted) {
  const auto is_blank = [](const std::string& token) { return token == "<blk>" || token == "<blank>"; };
  return found == wanted || (is_blank(found) && is_blank(wanted)) ||
         replace_all(found, "\u2581", " ") == replace_all(wanted, "\u2581", " ");
}

std::optional<Finding> token_difference(const std::string& file, std::string_view bytes, std::string_view source) {
  if (bytes.find('\0') != std::string_view::npos && source.find('\0') == std::string_view::npos)
    return Finding{file, "", "it is not UTF-8, which is all that runtimes read; save it again"};
  const std::vector<std::string> found = parse_token_list(bytes);
  const std::vector<std::string> wanted = parse_token_list(source);
  const auto [ours, theirs] = std::ranges::mismatch(found, wanted, same_token);
  if (ours == found.end() || theirs == wanted.end()) {
    if (found.size() == wanted.size()) return std::nullopt;
    return Finding{file, "", fmt("it has {} tokens, and the source has {}", found.size(), wanted.size())};
  }
  std::string problem = fmt("is '{}', where the source has '{}'", shortened(*ours), shortened(*theirs));
  const auto follows = [](auto first, auto last, auto other, auto other_last) {
    return last - first > 3 && other_last - other > 2 && std::equal(first + 1, first + 4, other);
  };
  if (follows(ours, found.end(), theirs, wanted.end()) || follows(theirs, wanted.end(), ours, found.end()))
    problem += "; from there on the list is shifted by one";
  return Finding{file, fmt("token {}", ours - found.begin()), problem};
}

bool same_content(std::string_view found, std::string_view wanted) {
  if (found == wanted) return true;
  try {
    return trim(decode_text(found)) == trim(decode_text(wanted));
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

void check_metadata(const std::string& file, const Entries& found, const Entries& wanted, bool own,
                    Verification& verification) {
  const std::vector<std::string_view>& unordered = family_named(verification.manifest.family).unordered_metadata;
  for (const auto& [key, value] : wanted) {
    // These are options for whoever compiles the graph, and are kept apart.
    if (key.find('/') != std::string::npos) continue;
    const std::string place = "the metadata " + key;
    const auto entry = found.find(key);
    if (entry == found.end()) {
      if (own) verification.fault({file, place, "is missing, and a runtime that needs it refuses the model"});
      continue;
    }
    if (entry->second == value) continue;
    const std::vector<double> numbers = numbers_in(value);
    // Tools count their versions, and count the blank or not, each in their own way.
    if (!own && (numbers.empty() || key == "version" || key == "vocab_size")) continue;
    const bool any_order = !own && std::ranges::count(unordered, key) > 0;
    if (!numbers.empty() && same_numbers(numbers_in(entry->second), numbers, any_order)) continue;
    verification.fault(
        {file, place, fmt("is '{}', where the source gives '{}'", shortened(entry->second), shortened(value))});
  }
}

void check_small_files(const fs::path& folder, const Manifest& manifest, const Entries& wanted, bool own,
                       Verification& verification) {
  for (const auto& [name, content] : wanted) {
    const std::string_view ending = token_list_ending(name);
    if (!own && ending.empty()) continue;
    std::string file = name;
    for (const std::string& listed : manifest.files) {
      if (!own && !fs::exists(folder / file) && listed.ends_with(ending)) file = listed;
    }
    try {
      require(fs::exists(folder / file), "it is missing");
      const Bytes bytes = Bytes::map(folder / file);
      if (bytes.view() == content) continue;
      if (ending.empty()) {
        require(same_content(without_local_paths(name, bytes.view()), content), "it is not what the source gives");
      } else if (const std::optional<Finding> finding = token_difference(file, bytes.view(), content)) {
        verification.fault(*finding);
      }
    } catch (const Error& error) {
      verification.fault({file, "", error.what()});
    }
  }
}

}  // namespace voxport
