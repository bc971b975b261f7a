// Where a server listens, whom it answers, and how much it takes.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "server/service/limits.h"

namespace voxport {

struct ServerOptions {
  std::string host = "127.0.0.1";
  int port = 8000;      // 0 for any that is free.
  std::string api_key;  // Empty lets everybody in.
  // Further names by which the server may be reached, and other sites whose pages may call it. "*" is any.
  std::vector<std::string> allowed_hosts;
  std::vector<std::string> allowed_origins;
  ServerLimits limits;
  std::optional<int> wyoming_port;
};

}  // namespace voxport
