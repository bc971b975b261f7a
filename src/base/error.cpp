#include "base/error.h"

#include <cerrno>
#include <system_error>

namespace voxport {

void throw_error(ErrorKind kind, std::string_view pattern, std::format_args arguments, std::string_view option) {
  throw Error(kind, format_arguments(pattern, arguments), option);
}

void fail_with_errno(std::string_view doing) {
  const int code = errno;
  fail("{}: {}", doing, std::generic_category().message(code));
}

void rethrow_with_context(std::string_view context) {
  try {
    throw;
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::cancelled) throw;
    throw Error(error.kind(), fmt("{}: {}", context, error.what()), error.option());
  } catch (const std::bad_alloc&) {
    fail("{}: out of memory", context);
  } catch (const std::exception& error) {
    fail("{}: {}", context, error.what());
  }
}

}  // namespace voxport
