"""Writes a small tokenizer in the files, and with the order of special tokens, of Whisper's on the hub."""

import json
from pathlib import Path

from tokenizers import ByteLevelBPETokenizer, Tokenizer

import common

END = "<|endoftext|>"
LANGUAGES = [f"<|{code}|>" for code in ("en", "zh", "de", "es", "ru", "ko", "fr", "ja")]
CONTROLS = ["<|translate|>", "<|transcribe|>", "<|startoflm|>", "<|startofprev|>", "<|nocaptions|>"]
SPECIAL = [END, "<|startoftranscript|>", *LANGUAGES, *CONTROLS, "<|notimestamps|>"]
TIMESTAMPS = [f"<|{0.02 * i:.2f}|>" for i in range(1501)]
MERGES = 90
# Between them they take each branch of GPT-2's splitting pattern, and characters of one to four bytes.
TEXTS = [
    " Hello, this is a short test and the sky is blue.",
    "It's 12:45, they'll say; we've  waited\n\nlong enough...  ",
    " Привет, мир! Grüße, 你好世界 🙂",
]


def write(folder: Path, multilingual: bool) -> dict[str, int]:
    """Returns every token's id."""
    trainer = ByteLevelBPETokenizer()
    trainer.train_from_iterator(TEXTS, vocab_size=256 + MERGES, min_frequency=1, show_progress=False)
    spec = json.loads(trainer.to_str())
    vocabulary = spec["model"]["vocab"]
    # The released multilingual vocabulary has an empty token before the end, so its later ids are one higher.
    for token in ["", END] if multilingual else [END]:
        vocabulary[token] = len(vocabulary)
    merges = spec["model"]["merges"] = [" ".join(pair) for pair in spec["model"]["merges"]]

    tokenizer = Tokenizer.from_str(json.dumps(spec))
    tokenizer.add_special_tokens(SPECIAL)
    tokenizer.add_tokens(TIMESTAMPS)
    spec["added_tokens"] = json.loads(tokenizer.to_str())["added_tokens"]
    added = {token["content"]: token["id"] for token in spec["added_tokens"] if token["content"] != END}

    common.write_json(folder / "tokenizer.json", spec, compact=True)
    common.write_json(folder / "vocab.json", vocabulary, compact=True)
    common.write_json(folder / "added_tokens.json", dict(sorted(added.items())), compact=True)
    (folder / "merges.txt").write_text("\n".join(["#version: 0.2", *merges, ""]), encoding="utf-8")
    roles = dict(additional_special_tokens=SPECIAL, bos_token=END, eos_token=END, pad_token=END, unk_token=END)
    common.write_json(folder / "special_tokens_map.json", roles)
    common.write_json(
        folder / "tokenizer_config.json",
        dict(
            roles,
            add_prefix_space=False,
            errors="replace",
            processor_class="WhisperProcessor",
            tokenizer_class="WhisperTokenizer",
        ),
    )
    return {**vocabulary, **added}
