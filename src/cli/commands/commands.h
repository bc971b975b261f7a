// The commands. Each is in the file of its name.
#pragma once

#include "cli/console.h"
#include "cli/flags.h"

namespace voxport {

std::unique_ptr<Command> transcribe_command();
std::unique_ptr<Command> diarize_command();
std::unique_ptr<Command> align_command();
std::unique_ptr<Command> speak_command();
std::unique_ptr<Command> voices_command();
std::unique_ptr<Command> serve_command();
std::unique_ptr<Command> export_command();
std::unique_ptr<Command> verify_command();
std::unique_ptr<Command> eval_command();
std::unique_ptr<Command> inspect_command();
std::unique_ptr<Command> list_models_command();
std::unique_ptr<Command> pull_models_command();
std::unique_ptr<Command> remove_models_command();

}  // namespace voxport
