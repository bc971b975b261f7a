// The routes that run a model.
#pragma once

#include "server/http/exchange.h"
#include "server/service/service.h"

namespace voxport {

void answer_transcription(Service& service, HttpExchange& exchange);
void answer_translation(Service& service, HttpExchange& exchange);
void answer_speech(Service& service, HttpExchange& exchange);

}  // namespace voxport
