// The library's one exception type, and the ways to throw it.
//
// A message or a note names an option as its table does, in backticks: "leave out `beam_size`". Each front then spells
// the name in its own way.
#pragma once

#include <stdexcept>
#include <string>

#include "base/format.h"

namespace voxport {

enum class ErrorKind : uint8_t {
  failed,     // An input, a model or the system.
  usage,      // The caller asked for something that makes no sense.
  mismatch,   // A converted model does not match its source.
  cancelled,  // The caller asked to stop.
};

class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message, std::string_view option = {})
      : std::runtime_error(message), kind_(kind), option_(option) {}
  ErrorKind kind() const { return kind_; }
  // The name of the option that is at fault, if one is.
  const std::string& option() const { return option_; }

 private:
  ErrorKind kind_;
  std::string option_;
};

[[noreturn]] void throw_error(ErrorKind kind, std::string_view pattern, std::format_args arguments,
                              std::string_view option = {});

template <class... Args>
[[noreturn]] void fail(std::format_string<const Args&...> pattern, const Args&... arguments) {
  throw_error(ErrorKind::failed, pattern.get(), std::make_format_args(arguments...));
}

template <class... Args>
[[noreturn]] void fail_usage(std::format_string<const Args&...> pattern, const Args&... arguments) {
  throw_error(ErrorKind::usage, pattern.get(), std::make_format_args(arguments...));
}

// A usage error that one option caused.
template <class... Args>
[[noreturn]] void fail_option(std::string_view option, std::format_string<const Args&...> pattern,
                              const Args&... arguments) {
  throw_error(ErrorKind::usage, pattern.get(), std::make_format_args(arguments...), option);
}

// The arguments are evaluated even when all is well: where they cost something, write `if (...) fail(...)`.
template <class... Args>
void require(bool condition, std::format_string<const Args&...> pattern, const Args&... arguments) {
  if (!condition) fail(pattern, arguments...);
}

// Fails with "`doing`: " and the system's words for errno.
[[noreturn]] void fail_with_errno(std::string_view doing);

// Throws the exception being handled again, as an Error that starts with "`context`: ".
[[noreturn]] void rethrow_with_context(std::string_view context);

template <class Function>
decltype(auto) with_context(std::string_view context, const Function& function) {
  try {
    return function();
  } catch (const std::exception&) {
    rethrow_with_context(context);
  }
}

}  // namespace voxport
