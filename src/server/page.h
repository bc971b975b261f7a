// The web page's files, which are built into the program.
#pragma once

#include "server/http/exchange.h"

namespace voxport {

bool is_page_file(std::string_view path);
void answer_page_file(HttpExchange& exchange);

}  // namespace voxport
