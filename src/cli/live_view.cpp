#include "cli/live_view.h"

#include "base/os/standard_streams.h"
#include "text/unicode/breaks.h"
#include "text/unicode/graphemes.h"

namespace voxport {
namespace {

constexpr std::string_view kClearLine = "\r\x1B[K";

int terminal_columns() {
  constexpr int kUsualColumns = 80;
  return terminal_width().value_or(kUsualColumns);
}

}  // namespace

LiveView::LiveView(Console& console) : console_(&console), is_terminal_(is_ansi_terminal(StandardStream::output)) {}

// Only the last line can be drawn again, so the lines are broken here and not by the terminal.
std::string LiveView::drawing(std::string_view committed, std::string_view tentative) {
  std::string text(kClearLine);
  const auto make_room = [&](std::string_view more) {
    if (!line_.empty() && columns(line_) + columns(more) >= terminal_columns()) text += std::exchange(line_, {}) + '\n';
    return line_.empty() && more.starts_with(' ') ? more.substr(1) : more;
  };

  for (size_t start = 0; const size_t end : find_breaks(committed, Break::line)) {
    line_ += make_room(committed.substr(start, end - start));
    start = end;
  }
  const std::string_view tail = make_room(tentative);
  // Faint, and cut at the terminal's edge.
  return fmt("{}{}\x1B[?7l\x1B[2m{}\x1B[22m\x1B[?7h", text, line_, tail);
}

void LiveView::show(const LiveEvent& event) {
  if (event.kind == LiveEvent::Kind::warning) note(event.segment.text);
  if (!is_terminal_) return console_->print(to_json(event));
  if (event.kind == LiveEvent::Kind::words)
    console_->print(drawing(one_line(event.segment.text), one_line(event.tentative)));
  if (event.kind != LiveEvent::Kind::utterance) return;
  console_->print(fmt("{}{}{}", kClearLine, line_, line_.empty() ? "" : "\n"));
  line_.clear();
}

// The next words draw it again.
void LiveView::erase_line() {
  if (is_terminal_) console_->print(kClearLine);
}

void LiveView::error(std::string_view message) {
  erase_line();
  console_->error(message);
}

void LiveView::note(std::string_view message) {
  erase_line();
  console_->note(message);
}

}  // namespace voxport
