"""Writes a random-weight wav2vec2 with an adapter and a vocabulary for each language, as MMS has them.

The model's own weights hold the English adapter. The Abkhaz one is a .bin, and its blank is not the config's.

expected.npz has make_wav2vec2.py's keys for the model as it loads with no language, and LANGUAGE_logits [1, T, V] and
LANGUAGE_text for the others.
"""

from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file
from torch import Tensor, nn
from transformers import Wav2Vec2Config, Wav2Vec2ForCTC, Wav2Vec2Processor

import common
import make_wav2vec2
from make_wav2vec2 import LAYER_NORMS, SPECIAL_TOKENS, TINY

SPECIAL = list(SPECIAL_TOKENS.values())
VOCABULARIES = {
    "abk": ["|", *common.CYRILLIC[:9], *reversed(SPECIAL)],
    "fra": [*SPECIAL, "|", *common.LATIN[:14], *"éèç"],
    "eng": [*SPECIAL, "|", *common.LATIN[:12]],
}


def write_checkpoint(folder: Path, audio: Tensor, rng: common.Random) -> None:
    make_wav2vec2.write_processor(folder, layer_norm=True)
    ids = {language: {token: i for i, token in enumerate(tokens)} for language, tokens in VOCABULARIES.items()}
    common.write_json(folder / "vocab.json", ids, compact=True)
    common.write_json(folder / "tokenizer_config.json", dict(SPECIAL_TOKENS, target_lang="eng"))
    settings: dict[str, Any] = dict(adapter_attn_dim=5, **TINY, **LAYER_NORMS)
    model = make_wav2vec2.random_model(Wav2Vec2Config(**settings), rng)
    for language, tokens in VOCABULARIES.items():
        model.config.vocab_size = len(tokens)
        model.lm_head = nn.Linear(model.config.hidden_size, len(tokens))
        for module in (model.lm_head, *(layer.adapter_layer for layer in model.wav2vec2.encoder.layers)):
            common.randomise(module, rng)
        make_wav2vec2.balance(model, tokens, folder, audio)
        adapter = {name: tensor.detach() for name, tensor in model._get_adapters().items()}
        if language == "abk":
            torch.save(adapter, folder / f"adapter.{language}.bin")
        else:
            save_file(adapter, folder / f"adapter.{language}.safetensors", metadata={"format": "pt"})
    model.save_pretrained(folder)


def record_language(folder: Path, language: str, audio: Tensor) -> common.Arrays:
    model = Wav2Vec2ForCTC.from_pretrained(folder).eval()
    model.load_adapter(language)
    processor = Wav2Vec2Processor.from_pretrained(folder, target_lang=language)
    logits = model(**make_wav2vec2.prepare(processor, [audio])).logits
    print(f"closest greedy choice: {common.closest_call(logits):.2g}")
    return {f"{language}_logits": logits, f"{language}_text": processor.batch_decode(logits.argmax(-1))[0]}


def main() -> None:
    args = common.argument_parser(__doc__).parse_args()
    folder, rng = common.start(args)
    audio = common.load_sample()
    write_checkpoint(folder, audio, rng)
    values = {key: value for key, value in make_wav2vec2.record(folder, audio).items() if key.startswith("audio")}
    for language in ("abk", "fra"):
        values |= record_language(folder, language, audio)
    common.save_expected(args.out, values)


if __name__ == "__main__":
    main()
