"""Makes the tiny oracles, or the full-size ones, in OUT/<name>. Those that are already there are left alone.

Run it with the Python of the environment that requirements/asr.txt describes. An oracle that needs other
packages is made with the environment of that name beside it.
"""

import argparse
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple


class Oracle(NamedTuple):
    script: str
    arguments: str = ""
    in_full_set: bool = False
    needs_gigaam_source: bool = False
    environment: str | None = None


LARGE_QWEN3 = "--size 1b7 --codec-of qwen3-base"

# A seed is given where the default one decodes to few tokens, or comes close to a tie.
ORACLES = {
    "sensevoice": Oracle("make_sensevoice.py", in_full_set=True),
    "whisper": Oracle("make_whisper.py", in_full_set=True),
    "whisper-en": Oracle("make_whisper.py", "--variant en --model openai/whisper-base.en"),
    "whisper-taught": Oracle("make_whisper.py", "--taught"),
    "whisper-en-taught": Oracle("make_whisper.py", "--taught --variant en"),
    "wav2vec2-group": Oracle("make_wav2vec2.py", in_full_set=True),
    "wav2vec2-layer": Oracle("make_wav2vec2.py", "--variant layer --model facebook/wav2vec2-large-960h-lv60-self"),
    "hubert": Oracle("make_wav2vec2.py", "--variant hubert --model facebook/hubert-large-ls960-ft"),
    "mms": Oracle("make_mms.py"),
    "gigaam-v1": Oracle("make_gigaam_nemo.py", in_full_set=True),
    "gigaam-v1-rnnt": Oracle("make_gigaam_nemo.py", "--head rnnt --seed 3"),
    "gigaam-v2": Oracle("make_gigaam.py"),
    "gigaam-v2-rnnt": Oracle("make_gigaam.py", "--variant v2_rnnt"),
    "gigaam-v3-ctc": Oracle("make_gigaam.py", "--variant v3_ctc", in_full_set=True, needs_gigaam_source=True),
    "gigaam-v3-e2e-rnnt": Oracle("make_gigaam.py", "--variant v3_e2e_rnnt", needs_gigaam_source=True),
    "parakeet-tdt": Oracle("make_parakeet.py", in_full_set=True),
    "parakeet-rnnt": Oracle("make_parakeet.py", "--variant rnnt"),
    "parakeet-ctc": Oracle("make_parakeet.py", "--variant ctc"),
    "parakeet-hybrid": Oracle("make_parakeet.py", "--variant hybrid"),
    "parakeet-band": Oracle("make_parakeet.py", "--variant band"),
    "parakeet-local": Oracle("make_parakeet.py", "--variant local --seed 1"),
    "parakeet-global": Oracle("make_parakeet.py", "--variant global"),
    "parakeet-unified": Oracle("make_parakeet.py", "--variant unified --seed 1", environment="asr-latest"),
    "parakeet-port-ctc": Oracle("make_parakeet_port.py", "--variant ctc", environment="asr-latest"),
    "parakeet-port-rnnt": Oracle("make_parakeet_port.py", "--variant rnnt", environment="asr-latest"),
    "parakeet-port-tdt": Oracle("make_parakeet_port.py", "--seed 1", environment="asr-latest"),
    "haas": Oracle("make_parakeet.py", "--variant haas --seed 1", in_full_set=True),
    "pyannet": Oracle("make_speakers.py", "--part segmentation", in_full_set=True, environment="speakers"),
    "wespeaker": Oracle("make_speakers.py", "--part embedding", in_full_set=True, environment="speakers"),
    "speakers": Oracle("make_speakers.py", "--part pipeline", environment="speakers"),
    "piper": Oracle("make_piper.py", in_full_set=True),
    "piper-speakers": Oracle("make_piper.py", "--speakers 3 --high", in_full_set=True),
    "kokoro": Oracle("make_kokoro.py", in_full_set=True),
    "speecht5": Oracle("make_speecht5.py", in_full_set=True),
    "speecht5-steady": Oracle("make_speecht5.py", "--variant steady"),
    "qwen3-base": Oracle("make_qwen3.py", in_full_set=True, environment="qwen3"),
    "qwen3-custom": Oracle("make_qwen3.py", f"--kind custom_voice {LARGE_QWEN3} --seed 1", environment="qwen3"),
    "qwen3-design": Oracle("make_qwen3.py", f"--kind voice_design {LARGE_QWEN3} --seed 2", environment="qwen3"),
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("out", type=Path, metavar="OUT")
    parser.add_argument("--only", nargs="+", choices=ORACLES, metavar="NAME", help=f"of {', '.join(ORACLES)}")
    parser.add_argument("--full", action="store_true", help="the released sizes, one model of each kind")
    parser.add_argument("--seed", help="gives other weights than the fixtures have")
    parser.add_argument("--gigaam-source", help="a checkout of salute-developers/GigaAM; without it v3 is skipped")
    return parser.parse_args()


def command(name: str, args: argparse.Namespace) -> list[str]:
    oracle = ORACLES[name]
    python = Path(sys.prefix).with_name(oracle.environment) / "bin" / "python" if oracle.environment else sys.executable
    words = [str(python), str(Path(__file__).with_name(oracle.script)), str(args.out / name)]
    words += oracle.arguments.split()
    if args.full:
        words.append("--full")
    if args.seed:
        words += ["--seed", args.seed]
    if oracle.needs_gigaam_source:
        words += ["--source", args.gigaam_source]
    return words


def main() -> None:
    args = parse_arguments()
    failed = []
    for name in args.only or [name for name, oracle in ORACLES.items() if oracle.in_full_set or not args.full]:
        if (args.out / name / "expected.npz").exists():
            print(f"{name}: already there")
        elif ORACLES[name].needs_gigaam_source and not args.gigaam_source:
            print(f"{name}: skipped, as it needs --gigaam-source")
        else:
            print(f"{name}: making", flush=True)
            if subprocess.run(command(name, args), check=False).returncode:
                failed.append(name)
    if failed:
        sys.exit(f"could not make {', '.join(failed)}")


if __name__ == "__main__":
    main()
