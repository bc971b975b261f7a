"""Balances the heads of a random Conformer and records its makers' outputs, under the same keys for every family.

expected.npz, where "audio" is samples/hello.flac, d is the encoder's width and V counts the blank, which is last.
A "result" NAME is NAME_tokens, NAME_token_frames and NAME_text, from the makers' greedy decoder.

Every model:
  audio_features [1, mels, T], audio_feature_length      NeMo adds one zero frame past the length
  audio_encoded [1, d, T'], audio_encoded_length, result "audio"
  features [2, mels, 75], feature_lengths (41, 75) -> batch_encoded, batch_encoded_lengths, results "row0", "row1"
  text -> text_tokens                                    SentencePiece's own ids; not for character vocabularies
Each row of the batch is computed alone and is zero past its length. Where the makers mask padding, their padded
batch is checked to agree.

With a CTC head (in a hybrid the results above are the transducer's, and this head's is "audio_ctc"):
  audio_log_probs [1, T', V]; features -> log_probs [2, T', V], log_prob_lengths

With a transducer, whose states are h, c (LSTM) or rec, conv (KDA), each [layers, 1, width]:
  token [1], h, c -> predicted [1, P], g [1, J], h_out, c_out      g is joint.pred(predicted)
  start_predicted, start_g                                         the same from the blank and a zero state
  encoded [1, d, 61] -> f [1, 61, J], result "encoded"             noise that takes every branch of the loop
  each frame of f with g -> joint_logits [61, V + durations], token_id; for TDT duration_id. No softmax.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

import common
import transducer
from transducer import Decode, Result, Transducer

BATCH_LENGTHS = [41, 75]
TEXT = "то ест the sea 丁寧な🙂"


@dataclass
class Ctc:
    head: Any  # encoder_output [N, d, T] -> log-probabilities [N, T, V]
    decode: Decode


@dataclass
class Conformer:
    """The makers' modules, behind one set of calls."""

    front_end: Callable[[Tensor, Tensor], tuple[Tensor, Tensor]]
    encoder: Any
    ctc: Ctc | None = None
    transducer: Transducer | None = None
    pieces: Any = None  # the SentencePiece processor, if there is one
    masks_padding: bool = True

    def encode(self, features: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        encoded, encoded_lengths = self.encoder(audio_signal=features, length=lengths)
        return encoded, encoded_lengths.long()

    def sample_features(self) -> tuple[Tensor, Tensor]:
        audio = common.load_sample()
        return self.front_end(audio[None], torch.tensor([len(audio)]))


def piece_bias(pieces: Any) -> Tensor:
    """Keeps out the pieces that a trained model does not emit, and stops 256 byte pieces from crowding the rest."""
    bias = torch.zeros(len(pieces))
    for i in range(len(pieces)):
        if pieces.is_byte(i):
            bias[i] = -20 if int(pieces.id_to_piece(i)[1:-1], 16) < 0x80 else -2
        elif pieces.is_unknown(i) or pieces.is_control(i):
            bias[i] = -20
    return bias


def balance(model: Conformer, rng: common.Random) -> None:
    """Edits the heads so that the sample decodes to varied tokens."""
    encoded, length = model.encode(*model.sample_features())
    frames = encoded[0, :, : int(length)].T
    bias = piece_bias(model.pieces) if model.pieces is not None else torch.zeros(0)
    if model.ctc:
        layer = model.ctc.head.decoder_layers[0]
        layer.bias[: len(bias)] += bias
        common.balance_head(layer.weight, layer.bias, frames, blank=len(layer.bias) - 1)
    if model.transducer:
        model.transducer.joint.joint_net[-1].bias[: len(bias)] += bias
        transducer.balance(model.transducer, frames, rng)


def decode_ctc(ctc: Ctc, encoded: Tensor, lengths: Tensor) -> list[Result]:
    """Not every maker's decoder gives tokens and frames, so they are read off its log-probabilities."""
    results = []
    for scores, length, theirs in zip(
        ctc.head(encoder_output=encoded), lengths, ctc.decode(encoded, lengths), strict=True
    ):
        ids, repeats = scores[:length].argmax(-1).unique_consecutive(return_counts=True)
        kept = ids != scores.shape[-1] - 1
        results.append(theirs.completed(ids[kept].tolist(), (repeats.cumsum(0) - repeats)[kept].tolist()))
        print(f"closest greedy choice: {common.closest_call(scores[:length]):.2g}")
    return results


def decode(model: Conformer, encoded: Tensor, lengths: Tensor) -> list[Result]:
    if model.transducer:
        return transducer.decode(model.transducer, encoded, lengths)
    assert model.ctc
    return decode_ctc(model.ctc, encoded, lengths)


def record_batch(model: Conformer, audio_features: Tensor, rng: common.Random) -> common.Arrays:
    lengths, longest = torch.tensor(BATCH_LENGTHS), max(BATCH_LENGTHS)
    features = torch.cat([audio_features[:, :, start : start + longest] for start in (40, 200)])
    features += 0.3 * common.normal(rng, *features.shape)
    features *= torch.arange(longest) < lengths[:, None, None]
    padded, encoded_lengths = model.encode(features, lengths)
    encoded = torch.zeros_like(padded)
    for row, (length, frames) in enumerate(zip(lengths, encoded_lengths, strict=True)):
        encoded[row, :, :frames] = model.encode(features[row, None, :, :length], length[None])[0][0]
        if model.masks_padding:
            torch.testing.assert_close(padded[row, :, :frames], encoded[row, :, :frames], atol=1e-4, rtol=0)
    values = dict(
        features=features, feature_lengths=lengths, batch_encoded=encoded, batch_encoded_lengths=encoded_lengths
    )
    if model.ctc:
        valid = torch.arange(encoded.shape[2]) < encoded_lengths[:, None]
        values |= dict(
            log_probs=model.ctc.head(encoder_output=encoded) * valid[..., None], log_prob_lengths=encoded_lengths
        )
    for row, result in enumerate(decode(model, encoded, encoded_lengths)):
        values |= result.arrays(f"row{row}")
    return values


def record(model: Conformer, rng: common.Random) -> common.Arrays:
    features, feature_length = model.sample_features()
    encoded, length = model.encode(features, feature_length)
    values: common.Arrays = dict(
        audio_features=features,
        audio_feature_length=feature_length,
        audio_encoded=encoded,
        audio_encoded_length=length,
        **decode(model, encoded, length)[0].arrays("audio"),
    )
    values |= record_batch(model, features, rng)
    if model.ctc:
        values["audio_log_probs"] = model.ctc.head(encoder_output=encoded)
    if model.ctc and model.transducer:
        values |= decode_ctc(model.ctc, encoded, length)[0].arrays("audio_ctc")
    if model.transducer:
        values |= transducer.record(model.transducer, encoded, rng)
    if model.pieces is not None:
        known = "".join(c for c in TEXT if model.pieces.unk_id() not in model.pieces.encode(c))
        tokens = model.pieces.encode(known)
        values |= dict(text=model.pieces.decode(tokens), text_tokens=tokens)
    return values
