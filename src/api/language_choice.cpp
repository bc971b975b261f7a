#include "api/language_choice.h"

#include <algorithm>

#include "base/error.h"
#include "bundle/bundle.h"
#include "text/unicode/language.h"

namespace voxport {

std::string choose_adapter_language(const AdapterLanguages& languages, std::string_view wanted) {
  constexpr size_t kMostShown = 12;
  const std::vector<std::string>& all = languages.all;
  if (std::ranges::count(all, wanted) > 0) return std::string(wanted);
  // A script or a dialect that is spelled out must be the adapter's own.
  const bool is_exact = wanted.find('-') != wanted.npos && wanted.find('_') != wanted.npos;
  const std::optional<std::string> code = any_language_code(wanted);
  std::vector<std::string> same;
  std::ranges::copy_if(all, std::back_inserter(same),
                       [&](const std::string& each) { return code && any_language_code(each) == code; });
  if (same.size() == 1 && !is_exact) return same[0];
  if (!same.empty()) fail_option("language", "for '{}', give `language` as {}", wanted, join(same, " or "));
  fail_option("language", "the model has no adapter for the language '{}'; it has {}", wanted,
              all.size() <= kMostShown ? join(all) : fmt("{}, under their ISO 639-3 codes in vocab.json", all.size()));
}

AdapterLanguages adapters_to_choose(const fs::path& model) {
  return is_bundle(model) ? AdapterLanguages() : adapter_languages(model);
}

}  // namespace voxport
