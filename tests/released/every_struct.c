// Sets every field of release 0.1.0's header, and calls every function. It saves its results in the working folder,
// where test_released_library.py checks them.
//
// Each struct is put at the very end of readable memory, so a library that reads a field which came later crashes.
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <voxport/voxport.h>

#define CHECK(condition) check(condition, #condition, __LINE__)
#define OK(call) CHECK((call) == VOXPORT_OK)
#define NEW(type, ...) ((type*)guarded(&(type){.size = sizeof(type), __VA_ARGS__}, sizeof(type)))
#define LIST(...) ((const char* const[]){__VA_ARGS__, NULL})

static void check(int holds, const char* condition, int line) {
  if (holds) return;
  fprintf(stderr, "line %d: %s\nlast error: %s\n", line, condition, voxport_last_error());
  exit(1);
}

static void* guarded(const void* value, size_t size) {
  const size_t page = (size_t)sysconf(_SC_PAGESIZE);
  char* pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(pages != MAP_FAILED && mprotect(pages + page, page, PROT_NONE) == 0);
  return memcpy(pages + page - size, value, size);
}

static void append(const char* path, const void* bytes, size_t count) {
  FILE* file = fopen(path, "ab");
  CHECK(file != NULL && fwrite(bytes, 1, count, file) == count && fclose(file) == 0);
}

static void save_and_free(const char* path, char* text) {
  append(path, text, strlen(text));
  voxport_free(text);
}

static void save_transcript(const char* path, const voxport_transcript* transcript) {
  char* json = NULL;
  OK(voxport_format_transcript(transcript, "jsonl", NULL, &json));
  save_and_free(path, json);
}

static char content[1 << 20];

static size_t read_content(const char* path) {
  FILE* file = fopen(path, "rb");
  CHECK(file != NULL);
  const size_t count = fread(content, 1, sizeof content, file);
  CHECK(count < sizeof content && fclose(file) == 0);
  return count;
}

typedef struct {
  int polls, progress, notes, segments, spoken;
  int64_t statuses[4];
} Counts;

static int on_poll(void* user) { return ++((Counts*)user)->polls < 0; }
static int on_note(void* user, const char* message) { return (((Counts*)user)->notes += message[0] != 0) < 0; }

static int on_progress(void* user, const char* task, double done, double total, const char* unit) {
  CHECK(task[0] != 0 && done >= 0 && total >= 0);
  CHECK(!strcmp(unit, "bytes") || !strcmp(unit, "seconds") || !strcmp(unit, "items"));
  ++((Counts*)user)->progress;
  return 0;
}

static int on_segment(void* user, size_t index, const voxport_segment* segment) {
  CHECK(index < 4 && segment->size >= sizeof *segment && segment->start < segment->end);
  ++((Counts*)user)->segments;
  return 0;
}

static int on_audio(void* user, size_t index, const void* bytes, size_t count) {
  (void)user;
  append(index == 0 ? "first.pcm" : "second.pcm", bytes, count);
  return 0;
}

static int on_finished(void* user, size_t index, const voxport_outcome* outcome) {
  Counts* counts = user;
  CHECK(outcome->size >= sizeof *outcome && (outcome->status == VOXPORT_OK) == (outcome->error[0] == 0));
  counts->statuses[index] = outcome->status;
  counts->spoken += outcome->speech != NULL;
  if (outcome->transcript != NULL) save_transcript("batch.jsonl", outcome->transcript);
  return 0;
}

static const voxport_callbacks* counting(Counts* counts) {
  return NEW(voxport_callbacks, .user = counts, .poll = on_poll, .progress = on_progress, .note = on_note,
             .segment = on_segment, .audio = on_audio, .finished = on_finished);
}

static void manage_models(void) {
  voxport_model* model = NEW(voxport_model, .name = "maker/gated", .revision = "v2", .token = "secret",
                             .cache_dir = "own-cache", .force_download = 1);
  char* text = NULL;
  OK(voxport_models_pull(model, NULL, &text));
  save_and_free("pulled.txt", text);
  model->force_download = 0;
  model->offline = 1;
  OK(voxport_locate(model, NULL, NULL, &text));
  save_and_free("located.json", text);
  OK(voxport_inspect(model, NULL, &text));
  save_and_free("inspected.json", text);
  OK(voxport_models_list("own-cache", &text));
  save_and_free("listed.json", text);
  uint64_t freed = 0;
  OK(voxport_models_remove(model, &freed));
  CHECK(freed > 0 && voxport_locate(model, NULL, NULL, &text) == VOXPORT_FAILED && text == NULL);
}

static void convert(void) {
  const voxport_model* model = NEW(voxport_model, .name = "wav2vec2-base");
  char* json = NULL;
  OK(voxport_export(model, "calibrated",
                    NEW(voxport_export_options, .format = "onnx", .precision = "int4", .max_drift = "50%",
                        .calibration = LIST("talk.wav"), .opset = 18, .group_size = 16, .threads = 1),
                    NULL, &json));
  save_and_free("calibrated.json", json);
  OK(voxport_export(model, "planned",
                    NEW(voxport_export_options, .plan = "calibrated/plan.int4.json", .opset = 18, .no_verify = 1), NULL,
                    NULL));
  OK(voxport_export(NEW(voxport_model, .name = "parakeet-tdt-v3"), "packages",
                    NEW(voxport_export_options, .format = "coreml", .layout = "fixed-window", .window_seconds = 5),
                    NULL, NULL));
  OK(voxport_verify(NEW(voxport_model, .name = "sensevoice-onnx"), NULL,
                    NEW(voxport_verify_options, .against = "sensevoice", .audio = LIST("talk.wav"),
                        .expected = "oracle.npz", .max_drift = "1%", .report = "report.html"),
                    NULL, &json));
  save_and_free("verified.json", json);
  OK(voxport_verify(NEW(voxport_model, .name = "speecht5"), NULL, NEW(voxport_verify_options, .texts = LIST("Mine.")),
                    NULL, &json));
  save_and_free("verified-speech.json", json);
}

static void transcribe_a_batch(voxport_transcriber* whisper) {
  const int descriptor = open("talk.wav", O_RDONLY);
  const size_t count = read_content("stereo.raw");
  const voxport_recording recordings[] = {
      {.size = sizeof *recordings, .descriptor = &descriptor, .name = "open file", .language = "en"},
      {.size = sizeof *recordings, .path = "absent.wav"},
      {.size = sizeof *recordings,
       .bytes = content,
       .count = count,
       .sample_rate = 16000,
       .channels = 2,
       .channel = VOXPORT_EACH_CHANNEL,
       .name = "raw"},
      {.size = sizeof *recordings, .path = "padded.wav", .offset = 10, .duration = 5},
  };
  Counts counts = {0};
  OK(voxport_transcribe_batch(whisper, guarded(recordings, sizeof recordings), 4, NULL, counting(&counts)));
  CHECK(counts.statuses[1] == VOXPORT_BAD_INPUT && counts.polls > 0 && counts.progress > 0 && counts.segments == 3);
}

static void transcribe(void) {
  voxport_transcriber* whisper = NULL;
  OK(voxport_transcriber_load(NEW(voxport_model, .name = "trained-whisper"),
                              NEW(voxport_run_options, .precision = "int8", .engine = "onnxruntime", .device = "cpu",
                                  .threads = 1, .workers = 2),
                              NULL, &whisper));
  const voxport_recording* talk = NEW(voxport_recording, .path = "talk.wav");
  voxport_transcript* t = NULL;
  OK(voxport_transcribe(whisper, talk,
                        NEW(voxport_transcribe_options, .language = "English", .hotwords = LIST("sky"), .beam_size = 2,
                            .word_times = 1, .max_seconds = 60),
                        NULL, &t));
  CHECK(t->size >= sizeof *t && t->segment_count == 1 && t->segments[0]->word_count > 1);
  const voxport_segment* segment = t->segments[0];
  const voxport_word* word = segment->words[1];
  printf("%s|%s|%s|%.1f\n", t->name, t->text, t->language, t->duration);
  printf("%s|%s|%s|%d|%zu|%s\n", segment->language, segment->emotion, segment->event, (int)segment->channel,
         segment->word_count, word->text);
  CHECK(word->size >= sizeof *word && segment->start <= word->start && word->start <= word->end);
  CHECK(word->end <= segment->end && word->confidence > 0 && word->confidence <= 1);
  voxport_free(t);

  OK(voxport_transcribe(
      whisper, talk,
      NEW(voxport_transcribe_options, .language = "de", .prompt = "hello this", .translate = 1, .no_vad = 1), NULL,
      &t));
  save_transcript("translated.json", t);
  voxport_free(t);
  OK(voxport_transcribe(whisper, talk, NEW(voxport_transcribe_options, .stream_only = 1), NULL, &t));
  CHECK(t->segment_count == 0 && t->text[0] == 0 && t->duration > 4);
  voxport_free(t);
  CHECK(voxport_transcribe(whisper, talk, NEW(voxport_transcribe_options, .max_seconds = 1), NULL, &t) ==
        VOXPORT_BAD_INPUT);
  CHECK(voxport_transcribe(whisper, talk, NEW(voxport_transcribe_options, .itn = 1), NULL, &t) == VOXPORT_USAGE);
  // Sampling cannot go with a beam.
  CHECK(voxport_transcribe(whisper, talk,
                           NEW(voxport_transcribe_options, .temperature = &(double){0.2}, .beam_size = 2), NULL,
                           &t) == VOXPORT_USAGE);
  transcribe_a_batch(whisper);

  char* json = NULL;
  OK(voxport_evaluate(whisper, "calls.jsonl", NULL, NULL, &json));
  save_and_free("evaluated.json", json);
  OK(voxport_list_recordings("calls.jsonl", &json));
  save_and_free("recordings.json", json);
  voxport_transcriber_free(whisper);
}

static void transcribe_on_openvino(void) {
  voxport_transcriber* sensevoice = NULL;
  OK(voxport_transcriber_load(NEW(voxport_model, .name = "runs/cantonese", .base = "sensevoice"),
                              NEW(voxport_run_options, .precision = "int4", .group_size = 16, .engine = "openvino",
                                  .engine_options = LIST("CACHE_DIR=compiled"), .compilation = VOXPORT_COMPILE_LATER),
                              NULL, &sensevoice));
  OK(voxport_transcriber_compile(sensevoice));
  OK(voxport_transcriber_release(sensevoice));
  const size_t count = read_content("talk.f32") / sizeof(float);
  float* samples = memcpy(malloc(count * sizeof(float)), content, count * sizeof(float));
  voxport_transcript* transcript = NULL;
  OK(voxport_transcribe(sensevoice, NEW(voxport_recording, .samples = samples, .count = count, .sample_rate = 16000),
                        NEW(voxport_transcribe_options, .itn = 1), NULL, &transcript));
  save_transcript("openvino.json", transcript);
  voxport_free(transcript);
  free(samples);
  voxport_transcriber_free(sensevoice);
}

static void format_own_transcript(void) {
  const voxport_word* words[] = {NEW(voxport_word, .text = "Hello", .start = 1, .end = 2, .confidence = 0.5),
                                 NEW(voxport_word, .text = "there", .start = 2, .end = 3, .confidence = 0.25)};
  const voxport_segment* segment = NEW(voxport_segment, .text = "Hello there", .start = 1, .end = 3, .words = words,
                                       .word_count = 2, .language = "en", .emotion = "happy", .event = "speech");
  const voxport_transcript* transcript = NEW(voxport_transcript, .name = "own", .text = "Hello there", .language = "en",
                                             .duration = 4, .segments = &segment, .segment_count = 1);
  char* text = NULL;
  OK(voxport_format_transcript(
      transcript, "srt", NEW(voxport_subtitle_options, .line_width = 10, .cue_lines = 1, .cue_seconds = 5), &text));
  save_and_free("own.srt", text);
  ((voxport_segment*)segment)->channel = 2;
  save_transcript("own.json", transcript);
}

static void speak_with_piper(void) {
  voxport_speaker* piper = NULL;
  OK(voxport_speaker_load(NULL, NULL, NULL, &piper));
  int rate = 0;
  char** voices = NULL;
  OK(voxport_speaker_sample_rate(piper, &rate));
  OK(voxport_speaker_voices(piper, &voices));
  printf("%d|%s|%s\n", rate, voices[0], voices[1]);
  CHECK(voices[2] == NULL);
  voxport_free(voices);

  const voxport_speak_options* options = NEW(voxport_speak_options, .format = "pcm", .voice = "Bo", .language = "en",
                                             .lexicon = "lexicon.txt", .speed = 2, .seed = 7);
  voxport_speech* speech = NULL;
  OK(voxport_speak(piper, "Use nginx \xD0\x96.", NULL, options, NULL, &speech));
  CHECK(speech->size >= sizeof *speech && speech->warnings[0] != NULL && speech->warnings[1] == NULL);
  append("piper.pcm", speech->bytes, speech->byte_count);
  voxport_free(speech);
  for (int skipped = 0; skipped < 2; ++skipped) {
    OK(voxport_speak(piper, "Once.", "once.wav", NEW(voxport_speak_options, .skip_if_done = 1), NULL, &speech));
    CHECK((speech->skipped != 0) == skipped);
    voxport_free(speech);
  }
  Counts counts = {0};
  OK(voxport_speak_batch(piper, LIST("First.", "Second \xD0\x96."), NULL, 2, options, counting(&counts)));
  CHECK(counts.spoken == 2 && counts.notes == 1);
  OK(voxport_speaker_compile(piper));
  OK(voxport_speaker_release(piper));
  voxport_speaker_free(piper);
}

static void speak(const voxport_model* model, const char* path, const voxport_speak_options* options) {
  voxport_speaker* speaker = NULL;
  OK(voxport_speaker_load(model, NULL, NULL, &speaker));
  OK(voxport_speak(speaker, "Hello there.", path, options, NULL, NULL));
  if (options->voice_text != NULL) OK(voxport_save_voice(speaker, "voice.json", options, NULL));
  voxport_speaker_free(speaker);
}

int main(void) {
  printf("%s\n", voxport_version());
  transcribe();
  transcribe_on_openvino();
  format_own_transcript();
  manage_models();
  convert();
  speak_with_piper();
  speak(NEW(voxport_model, .name = "speecht5", .vocoder = "runs/my-hifigan"), "speecht5.wav",
        NEW(voxport_speak_options, .voice_file = "me.npy", .threshold = &(double){0.9},
            .min_length_ratio = &(double){2}, .max_length_ratio = &(double){3}));
  speak(NEW(voxport_model, .name = "qwen3-tts-0.6b-base"), "clone.wav",
        NEW(voxport_speak_options, .voice_file = "me.wav", .voice_text = "Hello.", .streaming_text = 1,
            .max_frames = &(int64_t){5}));
  speak(NEW(voxport_model, .name = "qwen3-tts-1.7b"), "sampled.wav",
        NEW(voxport_speak_options, .instruction = "Angry.", .temperature = &(double){0.7}, .top_k = &(int64_t){20},
            .top_p = &(double){0.8}, .repetition_penalty = &(double){1.5}, .subtalker_temperature = &(double){1.2},
            .subtalker_top_k = &(int64_t){9}, .subtalker_top_p = &(double){0.6}, .max_frames = &(int64_t){8}));
  return 0;
}
