"""Pieces of a NeMo config, its tokenizer folder, and NeMo's models as a `Conformer`."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import sentencepiece
from torch import Tensor

from conformer import Conformer, Ctc
from transducer import MAX_SYMBOLS, Result, Transducer

MODULES = "nemo.collections.asr.modules"
Config = dict[str, Any]


def write_tokenizer(folder: Path, model: bytes) -> list[str]:
    """Writes the three files that NeMo's tokenizer training leaves; returns the pieces."""
    reader = sentencepiece.SentencePieceProcessor(model_proto=model)
    pieces = [reader.id_to_piece(i) for i in range(len(reader))]
    folder.mkdir(exist_ok=True)
    (folder / "tokenizer.model").write_bytes(model)
    scores = "".join(f"{piece}\t{reader.get_score(i):g}\n" for i, piece in enumerate(pieces))
    (folder / "tokenizer.vocab").write_text(scores, encoding="utf-8")
    (folder / "vocab.txt").write_text("\n".join(pieces[1:]) + "\n", encoding="utf-8")
    return pieces


def ctc_head(width: int, vocabulary: list[str]) -> Config:
    return dict(_target_=f"{MODULES}.ConvASRDecoder", feat_in=width, num_classes=len(vocabulary), vocabulary=vocabulary)


def transducer_sections(
    width: int,
    vocabulary: list[str],
    pred: int,
    pred_layers: int,
    joint: int,
    dropout: float,
    durations: Sequence[int] = (),
) -> Config:
    """Dropout matters although it is off: with any, the output layer is joint_net.2 instead of joint_net.1."""
    config: Config = dict(
        model_defaults=dict(enc_hidden=width, pred_hidden=pred, joint_hidden=joint),
        decoder=dict(
            _target_=f"{MODULES}.RNNTDecoder",
            normalization_mode=None,
            random_state_sampling=False,
            blank_as_pad=True,
            prednet=dict(pred_hidden=pred, pred_rnn_layers=pred_layers, t_max=None, dropout=dropout),
            vocab_size=len(vocabulary),
        ),
        joint=dict(
            _target_=f"{MODULES}.RNNTJoint",
            log_softmax=None,
            num_classes=len(vocabulary),
            vocabulary=vocabulary,
            jointnet=dict(
                joint_hidden=joint, activation="relu", dropout=dropout, encoder_hidden=width, pred_hidden=pred
            ),
        ),
        loss=dict(loss_name="default"),
        decoding=dict(strategy="greedy_batch", greedy=dict(max_symbols=MAX_SYMBOLS)),
    )
    if durations:
        config["joint"]["num_extra_outputs"] = len(durations)
        config["loss"] = dict(loss_name="tdt", tdt_kwargs=dict(durations=list(durations), sigma=0.05, omega=0.1))
        config["decoding"] |= dict(model_type="tdt", durations=list(durations))
    return config


def decode_ctc(head: Any, decoding: Any, encoded: Tensor, lengths: Tensor) -> list[Result]:
    hypotheses = decoding.ctc_decoder_predictions_tensor(head(encoder_output=encoded), lengths)
    return [Result(hypothesis.text) for hypothesis in hypotheses]


def decode_transducer(decoding: Any, encoded: Tensor, lengths: Tensor) -> list[Result]:
    hypotheses = decoding.rnnt_decoder_predictions_tensor(encoded, lengths, return_hypotheses=True)
    return [Result(h.text, [int(token) for token in h.y_sequence], [int(t) for t in h.timestamp]) for h in hypotheses]


def as_conformer(model: Any) -> Conformer:
    conformer = Conformer(lambda audio, length: model.preprocessor(input_signal=audio, length=length), model.encoder)
    if hasattr(model, "tokenizer"):
        conformer.pieces = model.tokenizer.tokenizer
    if not hasattr(model, "joint"):
        conformer.ctc = Ctc(model.decoder, partial(decode_ctc, model.decoder, model.decoding))
        return conformer
    if hasattr(model, "ctc_decoder"):
        conformer.ctc = Ctc(model.ctc_decoder, partial(decode_ctc, model.ctc_decoder, model.ctc_decoding))
    conformer.transducer = Transducer(
        partial(model.decoder.predict, add_sos=False),
        model.joint,
        partial(decode_transducer, model.decoding),
        blank=model.decoder.blank_idx,
        durations=list(model.cfg.decoding.get("durations") or []),
    )
    return conformer
