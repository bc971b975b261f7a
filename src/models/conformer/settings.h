// What a checkpoint says about a Conformer recognizer, whichever toolkit saved it.
#pragma once

#include <optional>

#include "models/conformer/front_end.h"
#include "nn/conformer.h"
#include "nn/recurrent.h"
#include "text/tokenizers/vocabulary.h"

namespace voxport::conformer {

struct TransducerConfig {
  int64_t width = 0;  // Of the predictor.
  int64_t layers = 0;
  int64_t joint_width = 0;
  std::optional<KdaConfig> kda;    // Otherwise an LSTM.
  std::vector<int64_t> durations;  // None in an RNN-T.
  int64_t max_symbols = 10;
  // The first input is zeros, whatever the blank's embedding holds.
  bool zero_start = false;

  int64_t state_width() const { return kda ? kda->state_width() : width; }
};

// Where the tensors of each part are. A head that the model lacks has none.
struct Scopes {
  std::string encoder;
  std::string ctc;
  std::string embedding;
  std::string recurrence;
  std::string joint;
  std::vector<std::string> unused;
  // For a toolkit with other names inside those: NeMo's name for a tensor.
  std::string (*rename)(std::string) = nullptr;
};

struct Settings {
  FrontEnd front_end;
  ConformerConfig encoder;
  std::optional<TransducerConfig> transducer;
  Vocabulary vocabulary;  // The blank is last.
  Scopes scopes;
  std::vector<std::string> warnings;

  bool has_ctc() const { return !scopes.ctc.empty(); }
  bool is_tdt() const { return transducer && !transducer->durations.empty(); }
};

// What the readers of each toolkit's config share.

// Refuses, by name, any key of `section` that has a value and is not in `known`, a list separated by spaces.
void expect_keys(const Config& section, std::string_view known);
// The last part of the section's `_target_`.
std::string class_name(const Config& section);
// The keys that NeMo's encoder and GigaAM's have in common, which leaves the subsampling's kind, kernel and channels.
ConformerConfig read_encoder_sizes(const Config& encoder, int64_t default_heads);
// `width` is the setting to blame.
void check_heads(const ConformerConfig& c, const Config& width);
int64_t read_max_symbols(const Config& setting);
std::vector<int64_t> checked_durations(const Config& list);

Vocabulary with_blank(std::vector<std::string> pieces);
Vocabulary labels_and_blank(const Config& labels);
Vocabulary pieces_and_blank(const Bytes& sentencepiece_model, std::string_view file_name);

}  // namespace voxport::conformer
