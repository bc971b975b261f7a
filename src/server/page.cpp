#include "server/page.h"

#include <algorithm>
#include <array>

namespace voxport {

// Defined by voxport_embed.
std::string_view page_index_html();
std::string_view page_style_css();
std::string_view page_icon_svg();
std::string_view page_main_js();
std::string_view page_api_js();
std::string_view page_player_js();
std::string_view page_transcribe_js();
std::string_view page_speakers_js();
std::string_view page_live_js();
std::string_view page_capture_js();
std::string_view page_speak_js();

namespace {

struct PageFile {
  std::string_view path;
  std::string_view type;
  std::string_view (*content)();
};

constexpr std::string_view kScript = "text/javascript; charset=utf-8";
constexpr std::array<PageFile, 11> kFiles{{{"/", "text/html; charset=utf-8", page_index_html},
                                           {"/style.css", "text/css; charset=utf-8", page_style_css},
                                           {"/icon.svg", "image/svg+xml", page_icon_svg},
                                           {"/main.js", kScript, page_main_js},
                                           {"/api.js", kScript, page_api_js},
                                           {"/player.js", kScript, page_player_js},
                                           {"/transcribe.js", kScript, page_transcribe_js},
                                           {"/speakers.js", kScript, page_speakers_js},
                                           {"/live.js", kScript, page_live_js},
                                           {"/capture.js", kScript, page_capture_js},
                                           {"/speak.js", kScript, page_speak_js}}};

}  // namespace

bool is_page_file(std::string_view path) { return std::ranges::count(kFiles, path, &PageFile::path) > 0; }

void answer_page_file(HttpExchange& exchange) {
  const PageFile& file = *std::ranges::find(kFiles, exchange.path(), &PageFile::path);
  // The browser itself then refuses anything from outside, and any script that is not one of these files.
  exchange.add_header(
      "Content-Security-Policy",
      "default-src 'self'; media-src blob:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'");
  exchange.reply(200, file.type, std::string(file.content()));
}

}  // namespace voxport
