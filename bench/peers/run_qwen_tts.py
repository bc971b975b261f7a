"""Speaks with the makers' qwen-tts package, in PyTorch, for a forced number of frames, and prints how long it took."""

import argparse
import json
import time
from pathlib import Path

import torch
from qwen_tts import Qwen3TTSModel, VoiceClonePromptItem


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint", help="with random weights that never choose to stop")
    parser.add_argument("voice", type=Path, help="as voxport's --save-voice writes it")
    parser.add_argument("sentence")
    parser.add_argument("--frames", type=int, required=True)
    parser.add_argument("--batch", type=int, required=True, help="after it is said alone, so many are said at once")
    parser.add_argument("--threads", type=int, required=True)
    args = parser.parse_args()
    torch.set_num_threads(args.threads)
    torch.manual_seed(0)

    model = Qwen3TTSModel.from_pretrained(args.checkpoint, dtype=torch.float32)
    embedding = torch.tensor(json.loads(args.voice.read_text())["speaker_embedding"])
    voice = VoiceClonePromptItem(None, embedding, True, False)

    def speak(count: int, frames: int) -> tuple[float, float]:
        """Returns the seconds of work and of audio."""
        start = time.perf_counter()
        options = {"voice_clone_prompt": [voice], "non_streaming_mode": True, "max_new_tokens": frames + 1}
        waves, rate = model.generate_voice_clone([args.sentence] * count, "english", **options)
        return time.perf_counter() - start, sum(map(len, waves)) / rate

    speak(1, frames=1)
    alone, batch = speak(1, args.frames), speak(args.batch, args.frames)
    print(json.dumps({"alone": alone[0], "batch": batch[0], "audio_seconds": alone[1] + batch[1]}))


if __name__ == "__main__":
    main()
