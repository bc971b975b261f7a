// Prints subtitles for a recording: subtitles whisper-base talk.mp4 > talk.srt
#include <stdio.h>
#include <voxport/voxport.h>

static int show_note(void* stream, const char* message) {
  fprintf(stream, "%s\n", message);
  return 0;
}

int main(int argc, char** argv) {
  if (argc != 3) {
    fprintf(stderr, "usage: subtitles MODEL FILE\n");
    return 2;
  }
  const voxport_model model = {.size = sizeof model, .name = argv[1]};
  const voxport_recording recording = {.size = sizeof recording, .path = argv[2]};
  const voxport_transcribe_options options = {.size = sizeof options, .word_times = 1};
  const voxport_callbacks callbacks = {.size = sizeof callbacks, .user = stderr, .note = show_note};

  voxport_transcriber* transcriber = NULL;
  voxport_transcript* transcript = NULL;
  char* subtitles = NULL;
  voxport_status status = voxport_transcriber_load(&model, NULL, &callbacks, &transcriber);
  if (status == VOXPORT_OK) status = voxport_transcribe(transcriber, &recording, &options, &callbacks, &transcript);
  if (status == VOXPORT_OK) status = voxport_format_transcript(transcript, "srt", NULL, &subtitles);
  if (status == VOXPORT_OK) {
    fputs(subtitles, stdout);
  } else {
    fprintf(stderr, "subtitles: %s\n", voxport_last_error());
  }

  voxport_free(subtitles);
  voxport_free(transcript);
  voxport_transcriber_free(transcriber);
  return status == VOXPORT_OK ? 0 : 1;
}
