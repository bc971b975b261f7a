// OpenAI's Realtime protocol, for transcription.
#pragma once

#include "server/http/exchange.h"
#include "server/service/service.h"

namespace voxport {

// Takes the connection for a WebSocket, and returns when the session has ended.
void answer_realtime(Service& service, HttpExchange& exchange);

}  // namespace voxport
