#include "fuzz/targets.h"

#include <array>

#include "support/support.h"

namespace voxport::fuzz {
namespace {

// with_context makes an Error of any exception, so a missing check can show only in the words of a library.
bool is_from_a_library(std::string_view message) {
  constexpr std::array<std::string_view, 8> kSigns = {"map::at",  "::_M_",           "basic_string",     "std::get",
                                                      "vector::", "json.exception.", "filesystem error", "yaml-cpp: "};
  return std::ranges::any_of(kSigns, [&](std::string_view sign) { return message.find(sign) != message.npos; });
}

}  // namespace

std::span<const Target> targets() {
  static const std::array all = {checkpoint_target(), table_target(),  bundle_target(),
                                 coreml_target(),     events_target(), book_target()};
  return all;
}

std::optional<std::string> run(const Target& target, std::string_view input) {
  const TemporaryFolder top;
  write_folder(top / "model", unpack(input));
  fs::create_directory(top / "scratch");
  try {
    target.read(top / "model", top / "scratch");
    return std::nullopt;
  } catch (const Error& error) {
    // Errors quote their files, and a fuzzer learns these words.
    if (is_from_a_library(error.what()) && !is_from_a_library(input)) throw;
    return error.what();
  }
}

}  // namespace voxport::fuzz
