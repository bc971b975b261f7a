"""Live words from faster-whisper by LocalAgreement, with the recording arriving at its own pace.

The buffer is decoded again as soon as it has a second more, the words on which two passes agree are committed, and past
15 s the buffer is cut at the last committed segment. Prints JSON: each word, its end, and when it was committed.
"""

import argparse
import json
import time
from itertools import takewhile

import soundfile
from faster_whisper import WhisperModel

STEP_SECONDS = 1
LONGEST_BUFFER_SECONDS = 15
PROMPT_WORDS = 40

Word = tuple[str, float, float]


def without_repeats(heard: list[Word], committed: list[Word]) -> list[Word]:
    if not committed:
        return heard
    heard = [word for word in heard if word[1] > committed[-1][2] - 0.1]
    for count in range(min(5, len(heard), len(committed)), 0, -1):
        if [word[0] for word in heard[:count]] == [word[0] for word in committed[-count:]]:
            return heard[count:]
    return heard


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("recording")
    parser.add_argument("--threads", type=int, required=True)
    args = parser.parse_args()
    model = WhisperModel(args.model, device="cpu", compute_type="int8", cpu_threads=args.threads)
    samples, rate = soundfile.read(args.recording, dtype="float32")
    length = len(samples) / rate
    committed: list[Word] = []
    tail: list[Word] = []
    times: list[float] = []
    start = end = 0.0
    began = time.monotonic()
    while end < length:
        time.sleep(max(0, min(end + STEP_SECONDS, length) - (time.monotonic() - began)))
        end = min(time.monotonic() - began, length)
        prompt = "".join([word[0] for word in committed if word[2] <= start][-PROMPT_WORDS:])
        clip = samples[round(start * rate) : round(end * rate)]
        segments = list(model.transcribe(clip, "en", beam_size=1, initial_prompt=prompt, word_timestamps=True)[0])
        heard = [(word.word, start + word.start, start + word.end) for segment in segments for word in segment.words]
        heard = without_repeats(heard, committed)
        agreed = len(list(takewhile(lambda pair: pair[0][0] == pair[1][0], zip(heard, tail, strict=False))))
        count = agreed if end < length else len(heard)
        committed += heard[:count]
        times += [time.monotonic() - began] * count
        tail = heard[count:]
        if end - start > LONGEST_BUFFER_SECONDS and committed:
            ends = [start + segment.end for segment in segments[:-1] if start + segment.end <= committed[-1][2]]
            start = max(ends, default=start if end - start < 2 * LONGEST_BUFFER_SECONDS else committed[-1][2])
    print(json.dumps([[text, word_end, at] for (text, _, word_end), at in zip(committed, times, strict=True)]))


if __name__ == "__main__":
    main()
