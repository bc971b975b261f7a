// A program as a session, which shows the states of its graph whether or not they became variables.
#pragma once

#include "engine/openvino/program.h"

namespace voxport::openvino {

std::unique_ptr<Session> make_session(std::shared_ptr<Program> program, IrFacts facts);

}  // namespace voxport::openvino
