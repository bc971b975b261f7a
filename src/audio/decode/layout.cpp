#include "audio/decode/layout.h"

#include <array>
#include <string>

namespace voxport {
namespace {

// A letter for each of the first channels: front, centre or low-frequency. The others surround the listener.
Layout spelled(std::string_view letters, int channels) {
  constexpr int kMaxChannels = 32;
  if (channels < 3 || channels > kMaxChannels) return {};
  Layout layout(channels, Placement::surround);
  for (size_t index = 0; index < letters.size() && index < layout.size(); ++index) {
    if (letters[index] == 'F') layout[index] = Placement::front;
    if (letters[index] == 'C') layout[index] = Placement::centre;
    if (letters[index] == 'L') layout[index] = Placement::low_frequency;
  }
  return layout;
}

Layout spelled_by_count(const std::array<std::string_view, 6>& from_three, int channels) {
  return channels >= 3 && channels <= 8 ? spelled(from_three.at(channels - 3), channels) : Layout();
}

}  // namespace

Layout layout_of_mask(uint32_t mask, int channels) {
  if (mask == 0) return channels == 6 || channels == 8 ? spelled("FFCL", channels) : Layout();
  constexpr std::string_view kBits = "FFCL";
  std::string letters;
  for (size_t bit = 0; bit < kBits.size(); ++bit) {
    if (((mask >> bit) & 1U) != 0) letters += kBits[bit];
  }
  return spelled(letters, channels);
}

Layout layout_of_name(std::string_view name, int channels) {
  if (name.ends_with(" channels") || name.empty()) return layout_of_mask(0, channels);
  if (name.starts_with("ambisonic")) return {};
  bool centre = !name.starts_with("2.") && !name.starts_with("quad") && name != "cube" && name != "3.0(back)" &&
                name != "6.0(front)" && name != "6.1(front)";
  bool low = name.find(".1") != std::string_view::npos || name.find(".2") != std::string_view::npos;
  // As in "4 channels (FL+FR+LFE+BC)".
  if (name.find('+') != std::string_view::npos) {
    centre = name.find("+FC") != std::string_view::npos;
    low = name.find("+LFE") != std::string_view::npos;
  }
  return layout_of_mask(3U | (centre ? 4U : 0U) | (low ? 8U : 0U), channels);
}

Layout flac_layout(int channels) { return spelled_by_count({"FFC", "FF", "FFC", "FFCL", "FFCL", "FFCL"}, channels); }

Layout vorbis_layout(int channels) {
  return spelled_by_count({"FCF", "FF", "FCF", "FCFSSL", "FCFSSSL", "FCFSSSSL"}, channels);
}

}  // namespace voxport
