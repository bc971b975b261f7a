// The library's one facade: everything that the command line can do, by a model's name.
//
//   Monitor monitor;
//   const SpeechToText model({.name = "whisper-base"}, {}, monitor);
//   model.transcribe({{Recording::from_file("talk.mp3")}}, {}, monitor, {.finished = [](TranscribeResult result) { ...
//   }});
#pragma once

#include "api/conversion.h"
#include "api/models.h"
#include "api/speech_to_text.h"
#include "api/text_to_speech.h"
