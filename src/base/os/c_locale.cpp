#include "base/os/c_locale.h"

#include <cerrno>
#include <clocale>
#include <cmath>
#include <cstdlib>
#ifdef __APPLE__
#include <xlocale.h>
#endif

namespace voxport {

std::optional<double> strtod_in_c_locale(const std::string& text) {
  static const auto c_locale = newlocale(LC_ALL_MASK, "C", nullptr);
  char* end = nullptr;
  errno = 0;
  const double number = strtod_l(text.c_str(), &end, c_locale);
  const bool is_out_of_range = errno == ERANGE && (number == 0 || std::isinf(number));
  if (is_out_of_range || end != text.data() + text.size()) return std::nullopt;
  return number;
}

}  // namespace voxport
