"""Times through the API and the command, with peers in the same run: python benchmarks/speed.py [PART...].

It needs `pip install --ignore-requires-python -e '.[dev,benchmarks]'` and the data folder.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import browser_speed
import numpy as np
import pandas as pd
import psutil
import timm
import torch
from timing import against
from torchmetrics import classification
from torchmetrics.wrappers import BootStrapper
lazy import edfio
lazy from easyfsl.datasets import FeaturesDataset
lazy from easyfsl.methods import PrototypicalNetworks
lazy from easyfsl.samplers import TaskSampler
lazy from easyfsl.utils import evaluate
lazy from torch_uncertainty.methods import deep_ensembles, mc_dropout
lazy from torchvision import datasets, transforms
lazy from wfdb.processing import xqrs_detect

import uqcore
from uqcore.cases.ecg.formats import read_tracing
from uqcore.locations import data_folder
lazy from uqcore.fewshot.cohort import Pool, Reading, sampled_cohort
lazy from uqcore.fewshot.evaluation import play
lazy from uqcore.training.fitting import fit, new_network

DATA = data_folder()
RECORD = DATA / "mitdb" / "233.hea"
SKIN = DATA / "ham10000"


def command(title: str, *words: object) -> None:
    """One run, from start to exit, with its peak memory."""
    started, peak = time.perf_counter(), 0
    with psutil.Popen(
        [sys.executable, "-m", "uqcore", *map(str, words)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as process:
        while process.poll() is None:
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.01)
    assert not process.returncode
    print(f"uqcore {title}: {time.perf_counter() - started:.2f} s, {peak / 1e9:.2f} GB")


def ecg(scratch: Path) -> None:
    model, samples = uqcore.load("ecg"), read_tracing(RECORD).samples
    np.savetxt(scratch / "30 seconds.csv", samples[:10800], "%.3f")
    for hours, length in (("2.4", 3_110_400), ("24", 31_104_000)):
        edfio.Edf([edfio.EdfSignal(np.resize(samples[:648_000], length), 360, label="II")]).write(
            scratch / f"{hours} hours.edf"
        )
    against("ecg, 30 minutes", lambda: model.assess(RECORD), 2, XQRS=lambda: xqrs_detect(samples, 360, verbose=False))
    for name, runs in (("30 seconds.csv", 20), ("2.4 hours.edf", 2), ("24 hours.edf", 1)):
        against(f"ecg, {name}", lambda name=name: model.assess(scratch / name, rate=360), runs, 0)
    command("--help", "--help")
    command("predict, 30 minutes", "predict", "ecg", RECORD, "--json")
    command("predict, 24 hours", "predict", "ecg", scratch / "24 hours.edf", "--json")
    browser_speed.HOLTER = scratch / "24 hours.edf"


def forward(network: torch.nn.Module, *shape: int) -> Callable[[], object]:
    given = torch.randn(shape)
    return torch.inference_mode()(lambda: network.eval()(given))


def one_case(scratch: Path) -> None:
    skin, lung, densenet = (
        uqcore.load("skin"),
        uqcore.load("lung"),
        forward(timm.create_model("densenet121"), 1, 3, 224, 224),
    )
    small, full = SKIN / "images/ISIC_0024306.jpg", DATA / "as_saved/ham10000_ISIC_0024367.jpg"
    for file in (small, full):
        against(f"skin, {file.name}", lambda file=file: skin.assess(file), 40, DenseNet121=densenet)
    # The paper cuts recordings into clips of 8 seconds, which make 64 bands by 501 frames at our resolution.
    for file, clips in (
        ("sprsound/audio/40138127_14.7_0_p3_139.flac", 1),
        ("as_saved/BP1_Asthma,I E W,P L L,70,M.wav", 4),
    ):
        resnet = forward(timm.create_model("resnet34", in_chans=1), clips, 1, 64, 501)
        windows = forward(timm.create_model("resnet34"), len(lung.assess(DATA / file).segments), 3, 64, 160)
        against(f"lung, {file}", lambda file=file: lung.assess(DATA / file), 40, ResNet34=resnet, same_windows=windows)
    same = [timm.create_model(skin.card.recipe.encoder, num_classes=7, drop_rate=0.2) for _ in range(6)]
    peers = {"MC_dropout": mc_dropout(same[0], 20), "ensemble": deep_ensembles(same[1:])}
    against(
        "skin, with uncertainty",
        lambda: skin.assess(small),
        15,
        **{name: forward(each, 1, 3, 160, 160) for name, each in peers.items()},
    )


def folder(scratch: Path) -> None:
    rows = pd.read_csv(SKIN / "manifest.csv").sample(1000, random_state=1)
    for part, chosen in (("1000", rows), ("500", rows[rows["label"].isin(["nv", "mel", "bkl", "bcc"])][:500])):
        for file, label in zip(chosen["file"], chosen["label"], strict=True):
            (scratch / part / label).mkdir(parents=True, exist_ok=True)
            (scratch / part / label / Path(file).name).write_bytes((SKIN / file).read_bytes())
    skin, densenet = uqcore.load("skin"), timm.create_model("densenet121").eval()
    loader = torch.utils.data.DataLoader(datasets.ImageFolder(scratch / "1000", transforms.ToTensor()), 8)
    peer = torch.inference_mode()(lambda: [densenet(images) for images, _ in loader])
    against(
        "skin, 1,000 images",
        lambda: [each.verdict for _, each in skin.assess_all([scratch / "1000"])],
        1,
        0,
        DenseNet121=peer,
    )
    command("train --quick, 500 images", "train", scratch / "500", "--quick", "--out", scratch / "quick")


def training(scratch: Path) -> None:
    recipe = uqcore.load("skin").card.recipe.model_copy(update={"steps": 5})
    pixels, labels = np.random.default_rng(0).integers(256, size=(48, 3, 224, 224), dtype=np.uint8), np.arange(48) % 7
    plain, images, network = (
        timm.create_model(recipe.encoder, num_classes=7),
        torch.randn(48, 3, 160, 160),
        new_network(recipe, 7),
    )
    optimiser = torch.optim.AdamW(plain.parameters())

    def loop() -> None:
        for _ in range(recipe.steps):
            optimiser.zero_grad()
            torch.nn.functional.cross_entropy(plain(images), torch.tensor(labels)).backward()
            optimiser.step()

    networks = iter([network, new_network(recipe, 7)])
    against(
        "training on 240 images",
        lambda: fit(recipe, {"pixels": pixels}, labels, 7, network=next(networks)),
        1,
        plain=loop,
    )


def few_shot(scratch: Path) -> None:
    pool = Pool.of(sampled_cohort(DATA / "brain_tumor_mri", Reading(), 30))
    cached = FeaturesDataset(pool.label.tolist(), pool.parts["embedding"], list(pool.classes))
    torch.utils.data.Sampler.__init__ = lambda self, data_source=None: None  # easyfsl passes what torch has dropped.
    sampler = TaskSampler(cached, 5, 5, 15, 1000)
    loader = torch.utils.data.DataLoader(cached, batch_sampler=sampler, collate_fn=sampler.episodic_collate_fn)
    for method in ("bayesian", "protonet"):
        against(
            f"1,000 episodes of {method}",
            lambda method=method: play(pool, 5, 5, 1000, [method]),
            3,
            easyfsl=lambda: evaluate(PrototypicalNetworks(), loader, "cpu", use_tqdm=False),
        )
    rows = pd.read_csv(SKIN / "manifest.csv").query("label not in ('df', 'vasc')").groupby("label").head(5)
    rows.assign(file=[SKIN / file for file in rows["file"]])[["file", "label"]].to_csv(scratch / "25.csv", index=False)
    against(
        "a model from 25 images", lambda: uqcore.fewshot.build(scratch / "25.csv", scratch / "few", overwrite=True), 3
    )


def score(scratch: Path) -> None:
    rng = np.random.default_rng(0)
    table = (
        pd.DataFrame(rng.dirichlet(np.ones(10), 1_000_000))
        .add_prefix("p_")
        .assign(label=rng.integers(10, size=1_000_000))
    )
    table.to_parquet(scratch / "million.parquet")
    table.round(5).to_csv(scratch / "million.csv", index=False)
    for name in ("million.parquet", "million.csv"):
        command(f"score, {name}", "score", scratch / name)
    given, truth = (
        torch.tensor(table.iloc[:10_000, :10].to_numpy()).float(),
        torch.tensor(table["label"][:10_000].to_numpy()),
    )

    def peer() -> None:
        """Four of our metrics, where we compute them all."""
        each = (
            classification.MulticlassAccuracy(10, average="micro"),
            classification.MulticlassRecall(10),
            classification.MulticlassCalibrationError(10, 10),
        )
        for metric, inputs in (
            *((metric, (given, truth)) for metric in each),
            (classification.BinaryAUROC(), (1 - given.amax(1), given.argmax(1) != truth)),
        ):
            drawing = BootStrapper(metric, 1000, quantile=torch.tensor([0.025, 0.975]))
            drawing.update(*inputs)
            drawing.compute()

    against(
        "1,000 bootstrap draws of 10,000 rows",
        lambda: uqcore.score(table[:10_000], draws=1000),
        1,
        0,
        torchmetrics=peer,
    )


PARTS = {part.__name__: part for part in (ecg, one_case, folder, training, few_shot, score)}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as place:
        for name in sys.argv[1:] or [*PARTS, "browser"]:
            browser_speed.main() if name == "browser" else PARTS[name](Path(place))
