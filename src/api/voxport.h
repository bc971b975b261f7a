// The library's one facade: everything that the command line can do, by a model's name.
//
//   Monitor monitor;
//   const SpeechToText model({.name = "whisper-base"}, {}, monitor);
//   const Recording talk = Recording::from_file("talk.mp3");
//   model.transcribe({&talk, 1}, {}, monitor, {.finished = [](TranscribeResult result) { use(result.transcript); }});
#pragma once

#include "api/conversion.h"
#include "api/models.h"
#include "api/speaker_labels.h"
#include "api/speech_to_text.h"
#include "api/text_to_speech.h"
