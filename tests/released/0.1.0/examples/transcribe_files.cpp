// Prints a line of text for each recording, as it is finished: transcribe_files whisper-base *.wav
#include <iostream>
#include <voxport/voxport.hpp>

int main(int argc, char** argv) {
  if (argc < 3) {
    std::cerr << "usage: transcribe_files MODEL FILE...\n";
    return 2;
  }
  std::vector<voxport::Recording> recordings;
  for (int index = 2; index < argc; ++index) recordings.push_back(voxport::Recording::file(argv[index]));

  int status = 0;
  voxport::Callbacks callbacks;
  callbacks.note = [](std::string_view message) { std::cerr << message << '\n'; };
  callbacks.finished = [&](size_t /*index*/, const voxport::Outcome& outcome) {
    if (outcome.status == VOXPORT_OK) {
      std::cout << outcome.transcript.format("txt") << std::flush;
    } else {
      std::cerr << outcome.error << '\n';
      status = 1;
    }
  };

  try {
    const voxport::Transcriber model({argv[1]}, {}, callbacks);
    model.transcribe_batch(recordings, {}, callbacks);
  } catch (const voxport::Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
  return status;
}
