// libvoxport: transcribe, speak, and convert speech models. C99; voxport.hpp wraps it for C++.
//
//   voxport_model model = {.size = sizeof model, .name = "whisper-base"};
//   voxport_recording talk = {.size = sizeof talk, .path = "talk.mp3"};
//   voxport_transcriber* transcriber = NULL;
//   voxport_transcript* transcript = NULL;
//   if (voxport_transcriber_load(&model, NULL, NULL, &transcriber) == VOXPORT_OK &&
//       voxport_transcribe(transcriber, &talk, NULL, NULL, &transcript) == VOXPORT_OK) {
//     puts(transcript->text);
//   } else {
//     fprintf(stderr, "%s\n", voxport_last_error());
//   }
//   voxport_free(transcript);
//   voxport_transcriber_free(transcriber);
//
// Structs   Each starts with its size, so that later releases can add fields at the end. Zero it and set `size`. A
//           field that is zero, null or "" has its default, shown in [brackets]; where 0 is a value, the field is a
//           pointer. Options and callbacks may be null altogether. A struct from an older header works, and so does
//           one from a newer header unless it sets a field that this release lacks. Fields mean what the command
//           line's flags of the same names mean.
// By name   `by_name` is a list of NAME=VALUE, such as "beam_size=4" or "vad=false". It takes every option that
//           voxport_describe_options lists, also one that has no field, and wins over the field. A list's name comes
//           once for each item. Messages name an option in this way, in backticks.
// Text      is UTF-8, and paths are the file system's bytes. A list of strings ends in a null pointer.
// Memory    The library keeps no argument after a call. A result in a last argument is null after a failure, and
//           otherwise yours, for voxport_free. What a callback is given lasts until it returns.
// Threads   Any function may be called on any thread, and several threads may use one handle at once. A handle may be
//           freed at any time: calls in progress finish, and later ones are VOXPORT_USAGE. Let calls return before the
//           process exits. Models do not survive fork.
// Failure   is a status and a message. The library never prints, ends the process or installs a signal handler.
#ifndef VOXPORT_VOXPORT_H
#define VOXPORT_VOXPORT_H

#include <stddef.h>
#include <stdint.h>

#ifdef __GNUC__
#define VOXPORT_API __attribute__((visibility("default")))
#else
#define VOXPORT_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

// NOLINTBEGIN(readability-identifier-naming): C's conventions.

// Take any other value, from a later release, for VOXPORT_FAILED.
typedef enum voxport_status {
  VOXPORT_OK = 0,
  VOXPORT_FAILED = 1,     // A model, a file, the network or the system.
  VOXPORT_USAGE = 2,      // An argument makes no sense, or the model cannot honour it.
  VOXPORT_MISMATCH = 3,   // A converted model does not match its source.
  VOXPORT_CANCELLED = 4,  // A callback asked to stop.
  VOXPORT_BAD_INPUT = 5,  // One recording or text is unreadable, empty or too long; others may do.
  VOXPORT_NO_MEMORY = 6
} voxport_status;

// As major.minor.patch.
VOXPORT_API const char* voxport_version(void);
// Why this thread's latest failed call failed. Never null; valid until another fails.
VOXPORT_API const char* voxport_last_error(void);
// Frees a result, with all that it points to. Null is allowed. Handles have functions of their own.
VOXPORT_API void voxport_free(void* result);

// JSON: for each of `source` (voxport_model), `run`, `audio` (voxport_recording), `transcribe`, `transcribe_folder`,
// `subtitles`, `speak`, `speak_folder`, `export` and `verify`, an array of its options. Each has its `name`, its `type`
// (flag, integer, number or text), `list`, `default` (an array of texts), `least`, `most`, `choices`, `help`,
// `changes_result`, `names_file`, `restricted` (not to be taken from a stranger), and for a command line `placeholder`,
// `letter` and `flag_name`.
VOXPORT_API voxport_status voxport_describe_options(char** json);

// Results ------------------------------------------------------------------------------------------------------------

// Times are seconds on the recording's clock. In results no string or list is null; what a model does not say is "".
typedef struct voxport_word {
  size_t size;
  const char* text;
  double start;
  double end;
  double confidence;  // From 0 to 1; 0 where the model gives none.
  int64_t estimated;  // Not 0 if the model timed only the segment, whose time was shared out among its words.
} voxport_word;

typedef struct voxport_segment {
  size_t size;
  const char* text;
  double start;
  double end;
  const voxport_word* const* words;  // With `word_times`.
  size_t word_count;
  const char* language;  // Its own, which may differ from its neighbours'.
  const char* emotion;
  const char* event;
  int64_t channel;      // From 1 with VOXPORT_EACH_CHANNEL, else 0.
  int64_t track;        // From 1 if several audio tracks share the timeline, else 0.
  const char* speaker;  // With `diarize`.
} voxport_segment;

// While one person speaks. The turns of several may overlap.
typedef struct voxport_turn {
  size_t size;
  const char* speaker;
  double start;
  double end;
  int64_t channel;  // As in a segment.
  int64_t track;
} voxport_turn;

// A part of a recording where the transcript may be wrong or incomplete, such as speech that gave no words.
typedef struct voxport_warning {
  size_t size;
  const char* message;
  double start;
  double end;
} voxport_warning;

typedef struct voxport_transcript {
  size_t size;
  const char* name;  // The recording's.
  const char* text;
  const char* language;  // The one spoken longest.
  double duration;
  const voxport_segment* const* segments;
  size_t segment_count;
  const voxport_warning* const* warnings;  // By their starts. They are notes too.
  size_t warning_count;
  const voxport_turn* const* turns;  // By their starts, with `diarize`.
  size_t turn_count;
} voxport_transcript;

typedef struct voxport_speech {
  size_t size;
  const void* bytes;  // The audio, unless it went to a file or to the `audio` callback.
  size_t byte_count;
  const char* const* warnings;  // What was left out or cut off, a sentence each. They are notes too.
  int64_t skipped;              // Not 0 if `skip_if_done` found the file finished.
} voxport_speech;

// How one item of a batch ended.
typedef struct voxport_outcome {
  size_t size;
  int64_t status;  // A voxport_status.
  const char* error;
  // At most one of these two is set, and neither after an error.
  const voxport_transcript* transcript;
  const voxport_speech* speech;
} voxport_outcome;

// Each is optional, and is called only on the thread that made the call, before that returns. Return 0 to go on. After
// anything else no more are called, and the call ends with VOXPORT_CANCELLED. A callback may call any function here,
// on the same handle too, but must not longjmp out. `index` counts the items of a batch from 0.
typedef struct voxport_callbacks {
  size_t size;
  void* user;
  // Only a chance to cancel, many times a second, but for single long steps such as an engine loading a graph.
  int (*poll)(void* user);
  // `unit` is "bytes", "seconds" or "items". `total` is 0 while it is unknown; a task ends when `done` reaches it.
  int (*progress)(void* user, const char* task, double done, double total, const char* unit);
  // A sentence that the user should see.
  int (*note)(void* user, const char* message);
  // Transcribing: each segment, in order, as soon as it is known.
  int (*segment)(void* user, size_t index, const voxport_segment* segment);
  // Speaking, but not to a file: the audio, piece by piece as it is made. A header then gives no length.
  int (*audio)(void* user, size_t index, const void* bytes, size_t byte_count);
  // Batches: once for each item, in order, and before anything of the next is delivered.
  int (*finished)(void* user, size_t index, const voxport_outcome* outcome);
} voxport_callbacks;

// Models -------------------------------------------------------------------------------------------------------------

typedef struct voxport_model {
  size_t size;
  const char* name;       // A short name, a hub id, a checkpoint or a bundle. Loading has the command line's defaults.
  const char* base;       // The model that has the files that a fine-tune lacks.
  const char* vocoder;    // For SpeechT5 [microsoft/speecht5_hifigan].
  const char* revision;   // A branch, tag or commit [main].
  const char* token;      // For private and gated models [HF_TOKEN].
  const char* cache_dir;  // The hub's cache [HF_HUB_CACHE].
  int offline;            // Use only the cache [HF_HUB_OFFLINE].
  int force_download;     // Fetch every file again.
  const char* const* by_name;
} voxport_model;

// When OpenVINO compiles a model for its device. In ONNX Runtime loading is compiling.
enum {
  VOXPORT_COMPILE_FROM_FILES = 0,  // On loading; compiling again reads the files again.
  VOXPORT_COMPILE_NOW = 1,         // On loading, keeping the graphs in memory.
  VOXPORT_COMPILE_LATER = 2        // On first use, or when asked.
};

typedef struct voxport_run_options {
  size_t size;
  const char* precision;              // fp32, fp16, int8, uint8 or int4 [int8, or the next higher in a bundle].
  const char* engine;                 // onnxruntime or openvino [as the model and device need].
  const char* device;                 // cpu; cuda or cuda:N; with OpenVINO, GPU, NPU or AUTO [cpu].
  const char* const* engine_options;  // Each KEY=VALUE, for OpenVINO or CUDA.
  int threads;                        // The first model that a process loads sizes the pool of all [one a core].
  int workers;                        // A transcriber's batches that run side by side [one for four threads].
  int group_size;                     // For int4: the weights that share a scale [128].
  int compilation;                    // A VOXPORT_COMPILE_ value.
  const char* const* by_name;
} voxport_run_options;

// Downloads the model if need be, and converts nothing. JSON: `path`, `hub_id`, `revision` (the commit), `task`
// ("transcribe", "speak", or "encode", "segment" or "embed"), `identity`, which differs wherever results may,
// `identity_v1`, which is what release 0.1.0 gave as `identity`, and `adapter_languages`, among which `language` may
// still choose.
VOXPORT_API voxport_status voxport_locate(const voxport_model* model, const voxport_run_options* run,
                                          const voxport_callbacks* callbacks, char** json);
// JSON as from `voxport inspect --json`.
VOXPORT_API voxport_status voxport_inspect(const voxport_model* model, const voxport_callbacks* callbacks, char** json);

// The hub's cache. JSON as from `voxport models list --json`. `cache_dir`, `folder` and `freed_bytes` may be null.
VOXPORT_API voxport_status voxport_models_list(const char* cache_dir, char** json);
VOXPORT_API voxport_status voxport_models_pull(const voxport_model* model, const voxport_callbacks* callbacks,
                                               char** folder);
VOXPORT_API voxport_status voxport_models_remove(const voxport_model* model, uint64_t* freed_bytes);

// Converting ---------------------------------------------------------------------------------------------------------

typedef struct voxport_export_options {
  size_t size;
  const char* format;              // onnx, openvino, coreml, ctranslate2 or ggml [onnx].
  const char* precision;           // One or more, as in "fp32,int8" [fp32].
  const char* layout;              // The runtime to write for [the family's usual one].
  const char* max_drift;           // As in "1%": raise the costliest layers until the output is this close to fp32's.
  const char* const* calibration;  // Files or folders to measure that on [built in].
  const char* plan;                // A file: quantize as an earlier `max_drift` chose.
  double window_seconds;           // For coreml: the audio taken at once [15].
  int opset;                       // From 13 [17].
  int group_size;
  int threads;
  int no_verify;      // Do not check what was written.
  int64_t overwrite;  // Replace another model's bundle, and files that are foreign or edited [VOXPORT_USAGE].
  const char* const* by_name;
} voxport_export_options;

// Nothing in `folder` changes unless all goes well. The JSON is the bundle's voxport.json; `json` may be null.
VOXPORT_API voxport_status voxport_export(const voxport_model* model, const char* folder,
                                          const voxport_export_options* options, const voxport_callbacks* callbacks,
                                          char** json);

typedef struct voxport_verify_options {
  size_t size;
  const char* against;       // The bundle's checkpoint [the one that it was exported from].
  const char* const* audio;  // Recordings, or folders of them, to compare on [a built-in sample].
  const char* const* texts;  // For a model that speaks [built in].
  const char* expected;      // A .npz file of inputs and outputs from the makers' code.
  const char* max_drift;     // As in "1%": fail if more of the words than this differ from fp32's.
  const char* report;        // An HTML file to write.
  const char* const* by_name;
} voxport_verify_options;

// Proves a bundle, or a checkpoint's tuned build. The JSON, as from `voxport verify --json`, is also given with
// VOXPORT_MISMATCH if the checks ran to their end. `json` may be null.
VOXPORT_API voxport_status voxport_verify(const voxport_model* model, const voxport_run_options* run,
                                          const voxport_verify_options* options, const voxport_callbacks* callbacks,
                                          char** json);

// Transcribing -------------------------------------------------------------------------------------------------------

typedef struct voxport_transcriber voxport_transcriber;

// Downloads and converts whatever it must. A null `model` is the default one.
VOXPORT_API voxport_status voxport_transcriber_load(const voxport_model* model, const voxport_run_options* run,
                                                    const voxport_callbacks* callbacks,
                                                    voxport_transcriber** transcriber);
VOXPORT_API void voxport_transcriber_free(voxport_transcriber* transcriber);
// With OpenVINO these compile the model, and free what was compiled until it is needed again.
VOXPORT_API voxport_status voxport_transcriber_compile(voxport_transcriber* transcriber);
VOXPORT_API voxport_status voxport_transcriber_release(voxport_transcriber* transcriber);

enum { VOXPORT_EACH_CHANNEL = -1 };

typedef struct voxport_recording {
  size_t size;
  // Exactly one of these four is set. The first three are in any format, which is found from the content.
  const char* path;
  const int* descriptor;  // An open file, or a pipe, which may be live. It is not closed.
  const void* bytes;
  const float* samples;  // In [-1, 1], with the channels interleaved.
  size_t count;          // Of `bytes`, or of floats in `samples`.
  // Needed for `samples`. With the other three it says that they are 16-bit little-endian samples with no header.
  int64_t sample_rate;
  int channels;          // With `sample_rate` [1].
  int channel;           // One of them, from 1, or VOXPORT_EACH_CHANNEL for all on one timeline [mix them].
  double offset;         // Seconds to skip.
  double duration;       // Seconds to take [all].
  const char* name;      // For results and messages [the path].
  const char* language;  // Used if the options name none and the model can be told this one.
  int64_t track;         // One audio track, from 1 [by language, else all with speech].
} voxport_recording;

typedef struct voxport_transcribe_options {
  size_t size;
  const char* language;         // A code or an English name; zh-Hans and zh-Hant set the script [auto].
  const char* prompt;           // Text that sets the style and spelling (Whisper).
  const char* const* hotwords;  // Names and terms to favour.
  const double* temperature;    // From 0 to 2; above 0, Whisper samples from its first attempt on.
  double max_seconds;           // A longer recording is VOXPORT_BAD_INPUT [no limit].
  int beam_size;                // From 1 to 32; larger is slower [1].
  int word_times;               // Give the segments their words, which also times subtitles better.
  int translate;                // Into English (multilingual Whisper, except turbo).
  int itn;                      // Write digits and punctuation (SenseVoice).
  int no_vad;                   // Let silence reach the model too.
  int stream_only;              // Keep no text and no segments in the transcript, for a stream without end.
  int64_t no_timestamps;        // For a Whisper that was fine-tuned without timestamp tokens.
  const char* const* by_name;

  // Setting any of the next five asks for speakers. The segments then come at the recording's end.
  int64_t diarize;
  int64_t num_speakers;
  int64_t min_speakers;
  int64_t max_speakers;
  const char* const* known_speakers;  // Each NAME=FILE, with a recording of that voice.
  const char* diarization_model;      // Loaded on first use, and kept [community-1].
} voxport_transcribe_options;

// `transcript` may be null, if the `segment` callback is all that you need.
VOXPORT_API voxport_status voxport_transcribe(voxport_transcriber* transcriber, const voxport_recording* recording,
                                              const voxport_transcribe_options* options,
                                              const voxport_callbacks* callbacks, voxport_transcript** transcript);
// An array of recordings, which share the model's batches. Results go to the `finished` callback; a bad recording is
// one outcome with an error, and fails nothing else. With a `count` of 0 this only checks the options.
VOXPORT_API voxport_status voxport_transcribe_batch(voxport_transcriber* transcriber,
                                                    const voxport_recording* recordings, size_t count,
                                                    const voxport_transcribe_options* options,
                                                    const voxport_callbacks* callbacks);
// What `voxport transcribe INPUT... -o FOLDER/` does: it names the outputs, skips those that an earlier run finished,
// and replaces only its own. `by_name` takes the options of `transcribe_folder`, such as "format=srt" and "shard=2/8".
// An input that fails is no failure of the call. JSON: the counts `inputs` and `skipped`, the paths that `failed`, and
// the `errors`.
VOXPORT_API voxport_status voxport_transcribe_to_folder(voxport_transcriber* transcriber, const char* const* inputs,
                                                        const char* folder, const voxport_transcribe_options* options,
                                                        const voxport_callbacks* callbacks, char** json);
// Error rates and speed on the recordings of a manifest. JSON as from `voxport eval --json`.
VOXPORT_API voxport_status voxport_evaluate(voxport_transcriber* transcriber, const char* manifest,
                                            const voxport_transcribe_options* options,
                                            const voxport_callbacks* callbacks, char** json);

// As voxport_transcribe, but the transcript has `text`, timed, in place of the model's own words. `text` is what
// `voxport align` takes: prose, a script, subtitles or a transcript. One that does not match is VOXPORT_BAD_INPUT.
VOXPORT_API voxport_status voxport_align(voxport_transcriber* transcriber, const voxport_recording* recording,
                                         const char* text, const voxport_transcribe_options* options,
                                         const voxport_callbacks* callbacks, voxport_transcript** transcript);
// Only the turns, with no transcriber. `model` is the diarization model, or null for the default one, and is loaded for
// this call. Of the options, only `max_seconds` and those about speakers count.
VOXPORT_API voxport_status voxport_diarize(const voxport_model* model, const voxport_run_options* run,
                                           const voxport_recording* recording,
                                           const voxport_transcribe_options* options,
                                           const voxport_callbacks* callbacks, voxport_transcript** transcript);

// The recordings that `voxport transcribe` finds in a folder, a list or a manifest. JSON: an array of `path`, `offset`,
// `duration` and `language`, as in voxport_recording. A byte of a path that is not UTF-8 is the escape \udc80 to
// \udcff.
VOXPORT_API voxport_status voxport_list_recordings(const char* path, char** json);

// A list for `hotwords`, from what `--hotwords` takes: a file, or words with commas between them.
VOXPORT_API voxport_status voxport_read_hotwords(const char* file_or_words, char*** hotwords);

typedef struct voxport_subtitle_options {
  size_t size;
  int line_width;      // Characters in a line [42].
  int cue_lines;       // Lines in a cue [2].
  double cue_seconds;  // The longest that a cue stays [7].
  const char* const* by_name;
} voxport_subtitle_options;

// As txt, json, jsonl, srt, vtt, tsv, md or rttm. The transcript may be one that you made or edited.
VOXPORT_API voxport_status voxport_format_transcript(const voxport_transcript* transcript, const char* format,
                                                     const voxport_subtitle_options* options, char** text);

// Live words ---------------------------------------------------------------------------------------------------------

// Samples in, and words out while they are spoken. Unlike the other handles, it takes one call at a time.
typedef struct voxport_live voxport_live;

typedef struct voxport_live_event {
  size_t size;
  // "speech_started" and "speech_stopped" have only times. "words" has those that are newly committed, and its text
  // starts with the space before them. "utterance" has all of one that has ended, which may be none. "warning" has its
  // message as the text. Ignore any other type.
  const char* type;
  int64_t utterance;               // From 1.
  const voxport_segment* segment;  // Times count from the session's first sample.
  const char* tentative;           // For "words": what seems to follow them, and may still change.
} voxport_live_event;

// It keeps the transcriber's model until it is freed. `by_name` takes "pause=SECONDS".
VOXPORT_API voxport_status voxport_live_open(voxport_transcriber* transcriber, int64_t sample_rate,
                                             const voxport_transcribe_options* options, voxport_live** live);
VOXPORT_API void voxport_live_free(voxport_live* live);

// These three give the events since the last call, as a list that ends in a null pointer. The samples are mono, in
// [-1, 1]. Pushing waits only while two minutes of speech are waiting for the model.
VOXPORT_API voxport_status voxport_live_push(voxport_live* live, const float* samples, size_t count,
                                             const voxport_callbacks* callbacks, voxport_live_event*** events);
// Waits up to that long for an event. It returns at once if the model has nothing to do.
VOXPORT_API voxport_status voxport_live_wait(voxport_live* live, double seconds, const voxport_callbacks* callbacks,
                                             voxport_live_event*** events);
// Ends the utterance, and waits for its last words. More samples may follow.
VOXPORT_API voxport_status voxport_live_finish(voxport_live* live, const voxport_callbacks* callbacks,
                                               voxport_live_event*** events);

// Speaking -----------------------------------------------------------------------------------------------------------

typedef struct voxport_speaker voxport_speaker;

// As for a transcriber.
VOXPORT_API voxport_status voxport_speaker_load(const voxport_model* model, const voxport_run_options* run,
                                                const voxport_callbacks* callbacks, voxport_speaker** speaker);
VOXPORT_API void voxport_speaker_free(voxport_speaker* speaker);
VOXPORT_API voxport_status voxport_speaker_compile(voxport_speaker* speaker);
VOXPORT_API voxport_status voxport_speaker_release(voxport_speaker* speaker);

VOXPORT_API voxport_status voxport_speaker_sample_rate(voxport_speaker* speaker, int* sample_rate);
// The list of names that `voice` can be.
VOXPORT_API voxport_status voxport_speaker_voices(voxport_speaker* speaker, char*** voices);

typedef struct voxport_speak_options {
  size_t size;
  // wav, flac, ogg, mp3, opus, aac, m4b; pcm, for mono 16-bit little-endian samples; npy, for the spectrogram [as the
  // path ends, else wav].
  const char* format;
  const char* voice;       // One of the model's own; or else
  const char* voice_file;  // a recording to clone, a saved voice or a speaker vector.
  const char* language;    // A code or an English name [the voice's own].
  const char* lexicon;     // A file with lines of the form: word = respelling.
  double speed;            // From 0.25 to 4 (Piper, Kokoro) [1].
  uint64_t seed;           // Another number gives other audio.
  // Leave a file alone that this option made from the same text and options, even if it was edited. Any other file
  // there is replaced only if this option made it and nobody changed it; else it stays, and the text fails.
  int skip_if_done;

  // For Qwen3-TTS, whose checkpoint sets the defaults.
  int streaming_text;       // Give the model one token a frame, not the text first.
  const char* instruction;  // How to speak, or the voice to design.
  const char* voice_text;   // What `voice_file` says, for a closer clone.
  const double* temperature;
  const int64_t* top_k;
  const double* top_p;
  const double* repetition_penalty;
  const double* subtalker_temperature;
  const int64_t* subtalker_top_k;
  const double* subtalker_top_p;
  const int64_t* max_frames;  // In any sentence.

  // For models that decide when to stop.
  const double* threshold;         // The probability at which to stop (SpeechT5).
  const double* min_length_ratio;  // The least and the most frames for a token.
  const double* max_length_ratio;
  const char* const* by_name;
} voxport_speak_options;

// The audio goes to the file `path`, which appears when it is whole; if that is null, to the `audio` callback; and if
// there is none, into `speech`, which may otherwise be null.
VOXPORT_API voxport_status voxport_speak(voxport_speaker* speaker, const char* text, const char* path,
                                         const voxport_speak_options* options, const voxport_callbacks* callbacks,
                                         voxport_speech** speech);
// The same for `count` texts in turn. `paths` is null, or has one for each. Results are as in a batch of recordings.
VOXPORT_API voxport_status voxport_speak_batch(voxport_speaker* speaker, const char* const* texts,
                                               const char* const* paths, size_t count,
                                               const voxport_speak_options* options,
                                               const voxport_callbacks* callbacks);
// As voxport_transcribe_to_folder, for text files and folders of them, with the options of `speak_folder`.
VOXPORT_API voxport_status voxport_speak_to_folder(voxport_speaker* speaker, const char* const* inputs,
                                                   const char* folder, const voxport_speak_options* options,
                                                   const voxport_callbacks* callbacks, char** json);
// Keeps the voice that the options clone in a file, which can then be a `voice_file`.
VOXPORT_API voxport_status voxport_save_voice(voxport_speaker* speaker, const char* path,
                                              const voxport_speak_options* options, const voxport_callbacks* callbacks);

// Outputs ------------------------------------------------------------------------------------------------------------

// For jobs that fill a folder. They share the record by which the command line tells its own files from the user's.
enum {
  VOXPORT_OUTPUT_ABSENT = 0,     // Or empty.
  VOXPORT_OUTPUT_UNCHANGED = 1,  // As voxport wrote it.
  VOXPORT_OUTPUT_EDITED = 2,
  VOXPORT_OUTPUT_FOREIGN = 3  // Not in the record.
};

VOXPORT_API voxport_status voxport_output_state(const char* path, int* state);
// Writes a whole file, and records it. One that is foreign or edited stays. That is VOXPORT_FAILED, unless it has these
// bytes or is an edit of them.
VOXPORT_API voxport_status voxport_write_output(const char* path, const void* bytes, size_t byte_count);

// NOLINTEND(readability-identifier-naming)

#ifdef __cplusplus
}
#endif

#endif
