#include "server/exchange.h"

#include <algorithm>

namespace voxport {

void blame(const std::string& parameter, const std::function<void()>& check) {
  try {
    check();
  } catch (const Error& error) {
    throw HttpError::invalid(parameter, error.what());
  }
}

void Exchange::note(std::string_view message) {
  constexpr size_t kMaxNotes = 8;
  constexpr size_t kMaxHeaderBytes = 300;
  if (notes_.size() == kMaxNotes || std::ranges::count(notes_, message) > 0) return;
  notes_.emplace_back(message);
  if (!streamed_type().empty()) return;
  std::string plain(message.substr(0, kMaxHeaderBytes));
  std::ranges::replace_if(plain, [](unsigned char byte) { return byte < ' ' || byte > '~'; }, '?');
  add_header("Voxport-Warning", std::string(trim(plain)));
}

}  // namespace voxport
