// Wyoming, the protocol of Home Assistant's voice pipelines: recognition and speech.
#pragma once

#include "server/http/byte_stream.h"
#include "server/service/service.h"

namespace voxport {

// Answers events until the client leaves or is idle too long, or one fails. `log` gets a note for each job.
void serve_wyoming(Service& service, ByteStream& stream, Monitor& log);

}  // namespace voxport
