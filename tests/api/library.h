// What the tests of libvoxport share. They stay outside namespace voxport, where the wrapper's names meet the inner
// ones.
#pragma once

#include "support/support.h"
#include "voxport/voxport.hpp"

namespace library_tests {

namespace fs = std::filesystem;
namespace vx = voxport::v1;
using testing::ElementsAre;
using testing::HasSubstr;
using voxport::TemporaryFolder;

std::string checkpoint(const std::string& fixture_name);
std::string sample_file();
const std::vector<float>& sample_floats();
std::string content_of(const fs::path& file);

// The standard output of a program in the build folder, which must succeed.
std::string run_built(const std::string& program, const std::vector<std::string>& arguments);
// The same for voxport itself, on one thread and at fp32.
std::string run_voxport(std::vector<std::string> arguments);
std::vector<std::string> exported_symbols();

vx::RunOptions fp32();
// Loaded once: SenseVoice, and SpeechT5 with the options that give it a voice.
const vx::Transcriber& transcriber();
const vx::Speaker& speaker();
vx::Model speaker_model();
vx::SpeakOptions voiced(const std::string& format = "");

// Fails the test unless `action` throws an Error of this status, with these words in its message.
void expect_error(voxport_status status, const std::string& words, const std::function<void()>& action);

}  // namespace library_tests
