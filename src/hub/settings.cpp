#include "hub/settings.h"

#include <algorithm>

#include "base/files/text_file.h"
#include "base/os/system.h"

namespace voxport {
namespace {

std::optional<fs::path> path_variable(const char* name) {
  const std::optional<std::string> value = environment(name);
  const std::optional<std::string> home = environment("HOME");
  if (value && home && value->starts_with("~/")) return fs::path(*home) / value->substr(2);
  return value;
}

fs::path hub_home() {
  const std::optional<fs::path> home = path_variable("HF_HOME");
  return home ? *home : user_cache_folder() / "huggingface";
}

bool is_switched_on(const char* name) {
  const std::string value = ascii_lower(environment(name).value_or(""));
  return value == "1" || value == "on" || value == "yes" || value == "true";
}

HubToken implicit_token() {
  if (is_switched_on("HF_HUB_DISABLE_IMPLICIT_TOKEN")) return {};
  if (const auto token = environment("HF_TOKEN")) return {*token, "the token in HF_TOKEN"};
  if (const auto token = environment("HUGGING_FACE_HUB_TOKEN")) return {*token, "the token in HUGGING_FACE_HUB_TOKEN"};
  std::optional<fs::path> file = path_variable("HF_TOKEN_PATH");
  if (!file && (environment("HF_HOME") || environment("XDG_CACHE_HOME") || environment("HOME"))) {
    file = hub_home() / "token";
  }
  return {file && fs::is_regular_file(*file) ? read_text(*file) : "", "the token that `hf auth login` stored"};
}

}  // namespace

fs::path hub_cache_folder(const HubOptions& options) {
  if (!options.cache_dir.empty()) return options.cache_dir;
  for (const char* name : {"HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"}) {
    if (const auto folder = path_variable(name)) return *folder;
  }
  return hub_home() / "hub";
}

std::string hub_endpoint() {
  std::string url = environment("HF_ENDPOINT").value_or("https://huggingface.co");
  require(url.starts_with("https://") || url.starts_with("http://"), "HF_ENDPOINT must start with https:// or http://");
  while (url.ends_with('/')) url.pop_back();
  return url;
}

HubToken hub_token(const HubOptions& options) {
  HubToken token = options.token.empty() ? implicit_token() : HubToken{options.token, "the token that was given"};
  token.secret = std::string(trim(token.secret));
  require(std::ranges::all_of(token.secret, [](char c) { return c > ' ' && c <= '~'; }),
          "{} has spaces or odd characters in it; copy it again", token.origin);
  return token;
}

bool is_offline(const HubOptions& options) {
  return options.offline || is_switched_on("HF_HUB_OFFLINE") || is_switched_on("TRANSFORMERS_OFFLINE");
}

}  // namespace voxport
