"""Adapters of each kind, which PEFT trains for a few steps on the tiny Whisper, and what it merges them into.

The one named wav2vec2 is trained on that family's tiny model.

Each folder is as PEFT saves it. KIND.npz has the first rows of each tensor that the merge changes. Where the output
layer is trained, it is first untied from the tokens' table, as a merge would otherwise change both.
"""

import json
import shutil
from pathlib import Path
from typing import Any

import numpy as np
import peft
import torch
from transformers import Wav2Vec2ForCTC, WhisperForConditionalGeneration

import common

FIXTURES = Path(__file__).parents[1] / "fixtures"
KEPT_ROWS = 48
LAYER = "model.decoder.layers.1"
KINDS: dict[str, dict[str, Any]] = {
    "lora": {"target_modules": ["q_proj", "v_proj"], "layers_to_transform": [1], "layers_pattern": "layers"},
    "rslora": {
        "target_modules": [f"{LAYER}.fc1", f"{LAYER}.fc2", "conv2"],
        "use_rslora": True,
        "rank_pattern": {"fc2": 5},
        "alpha_pattern": {"1.fc1": 3},
    },
    "dora": {"target_modules": [f"{LAYER}.fc1", "conv2"], "use_dora": True},
    "biases": {"target_modules": [f"{LAYER}.fc1"], "lora_bias": True, "bias": "lora_only"},
    "saved": {"target_modules": [f"{LAYER}.fc1"], "modules_to_save": [f"{LAYER}.fc2", "encoder.layer_norm"]},
    "output": {"target_modules": ["proj_out"]},
    "table": {"target_modules": ["embed_tokens"], "use_dora": True},
    "wav2vec2": {"target_modules": ["layers.1.attention.q_proj", "projection"], "modules_to_save": ["lm_head"]},
}


def base_of(kind: str) -> Any:
    if kind == "wav2vec2":
        return Wav2Vec2ForCTC.from_pretrained(FIXTURES / "wav2vec2-layer" / "checkpoint")
    model = WhisperForConditionalGeneration.from_pretrained(FIXTURES / "whisper" / "checkpoint")
    model.proj_out.weight = torch.nn.Parameter(model.proj_out.weight.detach().clone())
    return model


def write(kind: str, out: Path) -> None:
    model = base_of(kind)
    before = {name: tensor.clone() for name, tensor in model.state_dict().items()}
    adapted = peft.get_peft_model(model, peft.LoraConfig(r=2, lora_alpha=6, **KINDS[kind]))
    if kind == "wav2vec2":
        batch = dict(input_values=torch.randn(1, common.RATE), labels=torch.randint(20, (1, 8)))
    else:
        model.model.encoder.conv2.stride = (2,)  # The encoder reads this, and PEFT's wrapper lacks it.
        features = torch.randn(1, model.config.num_mel_bins, 3000)
        batch = dict(input_features=features, labels=torch.randint(KEPT_ROWS, (1, 20)))
    optimizer = torch.optim.Adam([each for each in adapted.parameters() if each.requires_grad], lr=0.02)
    for _ in range(5):
        optimizer.zero_grad()
        adapted(**batch).loss.backward()
        optimizer.step()

    folder = out / kind
    adapted.save_pretrained(str(folder), save_embedding_layers=False)
    (folder / "README.md").unlink()
    config = json.loads((folder / "adapter_config.json").read_text())
    config["target_modules"].sort()
    common.write_json(folder / "adapter_config.json", config | {"base_model_name_or_path": "maker/base"})
    merged = adapted.merge_and_unload().state_dict()
    changed = {name: each[:KEPT_ROWS].numpy() for name, each in merged.items() if not torch.equal(each, before[name])}
    np.savez(out / f"{kind}.npz", **changed)


def main() -> None:
    args = common.argument_parser(__doc__).parse_args()
    shutil.rmtree(args.out, ignore_errors=True)
    torch.manual_seed(args.seed)
    torch.set_num_threads(1)
    for kind in KINDS:
        write(kind, args.out)


if __name__ == "__main__":
    main()
