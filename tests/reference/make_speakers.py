"""The two networks of a pyannote pipeline, and the rest of its folder, with what pyannote.audio and SciPy compute.

--part segmentation  scores [2, frames, classes], the log probabilities of two windows: the sample over and over, and
                     the sample once, before silence
--part embedding     features [frames, 80] of the sample, less their mean; frames [count, width]; whole [dimension], the
                     sample's embedding; weights [3, count], and the embeddings [3, dimension] that they give
--part pipeline      pipeline/ has config.yaml and plda/, and links to the other two, which must lie beside OUT.
                     points [count, dimension]; linkage [count], their clusters; shares [speakers, count], from VBx;
                     gains [5, 8], and the columns [5] of their best assignment; reference and found, two RTTMs, and
                     their errors [4]: speech, missed, false alarm and confusion
"""

import os

os.environ["PYANNOTE_METRICS_ENABLED"] = "0"

from pathlib import Path
from typing import Any

import lightning
import numpy as np
import torch
from pyannote.audio import Model
from pyannote.audio.core.plda import PLDA
from pyannote.audio.core.task import Problem, Resolution, Specifications
from pyannote.audio.models.embedding import WeSpeakerResNet34
from pyannote.audio.models.embedding.wespeaker.resnet import BasicBlock, ResNet
from pyannote.audio.models.segmentation import PyanNet
from pyannote.audio.utils.vbx import cluster_vbx
from pyannote.core import Annotation, Segment, Timeline
from pyannote.metrics.diarization import DiarizationErrorRate
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.optimize import linear_sum_assignment
from torch import Tensor

import common

TINY_DIMENSION = 24
CONFIG = """\
pipeline:
  name: pyannote.audio.pipelines.SpeakerDiarization
  params:
    clustering: VBxClustering
    segmentation: $model/segmentation
    embedding: $model/embedding
    plda: $model/plda
params:
  clustering: {threshold: 0.6, Fa: 0.07, Fb: 0.8}
  segmentation: {min_duration_off: 0.0}
"""


def save(model: Any, folder: Path) -> None:
    checkpoint: dict[str, Any] = {
        "state_dict": model.state_dict(),
        "hyper_parameters": dict(model.hparams),
        "pytorch-lightning_version": lightning.__version__,
    }
    model.on_save_checkpoint(checkpoint)
    torch.save(checkpoint, folder / "pytorch_model.bin")


def two_windows() -> Tensor:
    sample = common.load_sample()
    rows = sample.repeat(4), torch.cat([sample, torch.zeros(160000)])
    return torch.stack([row[:160000] for row in rows])[:, None]


def random_segmenter(full: bool, rng: common.Random) -> Any:
    sizes = {} if full else {"linear": {"hidden_size": 20}}
    model = PyanNet(lstm={"num_layers": 4} if full else {"num_layers": 2, "hidden_size": 12}, **sizes)
    model.specifications = Specifications(
        Problem.MONO_LABEL_CLASSIFICATION,
        Resolution.FRAME,
        duration=10.0,
        classes=["one", "two", "three"],
        powerset_max_classes=2,
    )
    model.build()
    bank = model.sincnet.conv1d[0].filterbank
    cut_offs = [hertz * (1 + 0.1 * common.normal(rng, *hertz.shape)) for hertz in (bank.low_hz_, bank.band_hz_)]
    common.randomise(model, rng)
    bank.low_hz_.copy_(cut_offs[0])
    bank.band_hz_.copy_(cut_offs[1])
    hidden: list[Tensor] = []
    hook = model.classifier.register_forward_pre_hook(lambda _, inputs: hidden.append(inputs[0].flatten(0, 1)))
    model.eval()(two_windows())
    hook.remove()
    common.balance_head(model.classifier.weight, model.classifier.bias, hidden[0], blank=0, blank_share=0.2)
    return model


def random_embedder(full: bool, rng: common.Random) -> Any:
    model = WeSpeakerResNet34()
    model.specifications = Specifications(Problem.REPRESENTATION, Resolution.CHUNK, duration=5.0)
    if not full:
        model.resnet = ResNet(BasicBlock, [2, 1, 2, 1], 4, feat_dim=80, embed_dim=TINY_DIMENSION, two_emb_layer=False)
    common.randomise(model, rng)
    # A random network gives all speech nearly the same embedding.
    model.resnet.seg_1.bias -= 0.8 * model.eval()(common.load_sample()[None, None])[0]
    return model


def record_segmenter(model: Any, _: common.Random) -> common.Arrays:
    return {"scores": model(two_windows())}


def record_embedder(model: Any, rng: common.Random) -> common.Arrays:
    audio = common.load_sample()[None, None]
    frames = model.forward_frames(audio)
    count = frames.shape[-1]
    weights = torch.from_numpy(np.stack([np.arange(count) < 12, rng.random(count) < 0.5, rng.random(count)])).float()
    return {
        "features": model.compute_fbank(audio)[0],
        "frames": frames[0].flatten(0, 1).T,
        "whole": model(audio)[0],
        "weights": weights,
        "embeddings": model.forward_embedding(frames, weights[None])[0],
    }


def random_turns(rng: common.Random, speakers: int) -> Annotation:
    turns = Annotation(uri="talk")
    for speaker in range(speakers):
        for start, end in np.sort(rng.integers(0, 60000, 12)).reshape(-1, 2) / 1000:
            turns[Segment(start, end), speaker] = f"voice{speaker}"
    return turns


def make_pipeline(folder: Path, rng: common.Random) -> common.Arrays:
    (folder / "config.yaml").write_text(CONFIG)
    for name, oracle in {"segmentation": "pyannet", "embedding": "wespeaker"}.items():
        (folder / name).symlink_to(Path("..", "..", oracle, "checkpoint"))
    (folder / "plda").mkdir()
    files = folder / "plda" / "xvec_transform.npz", folder / "plda" / "plda.npz"
    width = 16
    lda, means = rng.standard_normal((TINY_DIMENSION, width)), 0.1 * rng.standard_normal(TINY_DIMENSION + 2 * width)
    np.savez(files[0], mean1=means[: -2 * width], lda=lda.astype("f"), mean2=means[-width:].astype("f"))
    rotation = 4 * np.linalg.qr(rng.standard_normal((width, width)))[0]
    np.savez(files[1], mu=means[-2 * width : -width], tr=rotation, psi=np.geomspace(40, 2, width))

    voices = rng.standard_normal((4, TINY_DIMENSION))
    points = (voices[rng.integers(0, 4, 150)] + 0.55 * rng.standard_normal((150, TINY_DIMENSION))).astype("f")
    tree = linkage(points / np.linalg.norm(points, axis=1, keepdims=True), "centroid")
    clusters = fcluster(tree, 0.6, "distance") - 1
    plda = PLDA(*files, lda_dimension=width)
    shares, priors = cluster_vbx(clusters, plda(points), plda.phi, Fa=0.07, Fb=0.8, maxIters=20)
    gains = rng.standard_normal((5, 8))
    reference, found = random_turns(rng, 3), random_turns(rng, 4)
    errors: Any = DiarizationErrorRate()(reference, found, uem=Timeline([Segment(0, 60)]), detailed=True)
    return {
        "points": points,
        "linkage": clusters.astype(np.int64),
        "shares": shares[:, priors > 1e-7].T.astype("f"),
        "gains": gains,
        "columns": linear_sum_assignment(gains, maximize=True)[1],
        "reference": reference.to_rttm(),
        "found": found.to_rttm(),
        "errors": [errors[name] for name in ("total", "missed detection", "false alarm", "confusion")],
    }


def main() -> None:
    parser = common.argument_parser(__doc__)
    parser.add_argument("--part", choices=["segmentation", "embedding", "pipeline"], required=True)
    parser.add_argument("--trained", type=Path, metavar="FOLDER", help="a pipeline whose network to record instead")
    args = parser.parse_args()
    folder, rng = common.start(args, "pipeline" if args.part == "pipeline" else "checkpoint")
    if args.part == "pipeline":
        common.save_expected(args.out, make_pipeline(folder, rng))
        return
    is_segmenter = args.part == "segmentation"
    if args.trained:
        folder.rmdir()
        folder.symlink_to(args.trained.resolve() / args.part)
        model = Model.from_pretrained(folder).eval()
    else:
        model = (random_segmenter if is_segmenter else random_embedder)(args.full, rng)
        save(model, folder)
    common.save_expected(args.out, (record_segmenter if is_segmenter else record_embedder)(model, rng))


if __name__ == "__main__":
    main()
