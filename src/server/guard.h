// Who is answered: the checks of a request's Host, Origin and key.
#pragma once

#include <optional>
#include <string>

#include "server/http/exchange.h"
#include "server/options.h"

namespace voxport {

// Throws a usage error for options that make no sense. Returns a warning if they let strangers in.
std::optional<std::string> check_access(const ServerOptions& options);
std::optional<std::string> wyoming_warning(const ServerOptions& options);

// Refuses a name that the server was not given, as a page that has rebound its own name to this address would send.
void check_host(const ServerOptions& options, const HttpExchange& exchange);
// Refuses the pages of other sites, unless they are allowed; for those it adds the headers that a browser wants.
void check_origin(const ServerOptions& options, HttpExchange& exchange);
void check_key(const ServerOptions& options, HttpExchange& exchange);

}  // namespace voxport
