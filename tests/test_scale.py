"""Several processes, the hub, and memory over many cases."""

import gc
import hashlib
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import psutil
import pytest

import uqcore
from browser import free_port
from hearts import draw, rhythm, save
from uqcore import bundle
from uqcore.data import demos

GRADIENTS = """
import sys, numpy as np, torch
from uqcore import processes
from uqcore.records import Recipe
from uqcore.training.fitting import Student, new_network
accelerator = processes.accelerator()
recipe, labels = Recipe(takes="beats", width=8, batch=8), np.array([0, 0, 0, 1, 1, 0, 2, 0])
waves = {"wave": np.random.default_rng(0).normal(size=(8, 1, 140)).astype(np.float32)}
student = Student(new_network(recipe, 3), recipe, waves, labels, np.bincount(labels), np.arange(8)).eval()
student.draw = lambda rng: np.arange(8)  # So the second process gets no row of class 2.
share = slice(accelerator.process_index, None, accelerator.num_processes)
wrapped = accelerator.prepare(student)
accelerator.backward(wrapped(0, None, share))
if accelerator.is_main_process:
    np.save(sys.argv[1], torch.cat([each.grad.flatten() for each in student.parameters()]))
"""


def launched(processes, *words, status=0):
    """By torchrun, on this machine's loopback. Gives what was printed."""
    options = ["--nproc-per-node", processes, "--master-addr", "127.0.0.1", "--master-port", free_port()]
    done = subprocess.run(
        [sys.executable, "-m", "torch.distributed.run", *map(str, [*options, *words])],
        env=os.environ | {"CUDA_VISIBLE_DEVICES": "-1"},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == status, done.stderr
    return done.stdout


def test_two_processes_give_the_gradients_of_one_even_when_one_lacks_a_class(tmp_path):
    (tmp_path / "gradients.py").write_text(GRADIENTS)
    for processes in (1, 2):
        launched(processes, tmp_path / "gradients.py", tmp_path / f"{processes}.npy")
    one, two = (np.load(tmp_path / f"{processes}.npy") for processes in (1, 2))
    assert np.abs(one).max() > 0.01
    np.testing.assert_allclose(two, one, atol=1e-6)


def test_two_processes_train_one_bundle_and_score_each_row_once(tmp_path):
    demos.breast_cancer()[:201].assign(split=["train", "train", "val"] * 67).to_csv(tmp_path / "m.csv", index=False)
    launched(2, "-m", "uqcore", "train", tmp_path / "m.csv", "--out", tmp_path / "model", "--steps", 60)
    launched(2, "-m", "uqcore", "evaluate", tmp_path / "model", tmp_path / "m.csv", "--out", tmp_path / "p.csv")
    alone = uqcore.score(uqcore.load(tmp_path / "model").evaluate(tmp_path / "m.csv"))["class-balanced-edl"]
    assert alone["rows"] == 201 and alone["accuracy"] > 0.9
    assert uqcore.score(tmp_path / "p.csv")["class-balanced-edl"] == pytest.approx(alone, abs=1e-4)


def test_two_processes_print_every_case_once_though_one_meets_only_broken_files(tmp_path):
    for number in range(20):
        save(tmp_path / f"{number:02} a.csv", draw(rhythm(10), 10))
        (tmp_path / f"{number:02} b.csv").write_text("nothing")
    lines = launched(2, "-m", "uqcore", "predict", "ecg", tmp_path, "--json", status=1).splitlines()
    found = {line["file"]: "error" in line for line in map(json.loads, lines)}
    assert len(lines) == 40 and found == {str(path): "b" in path.stem for path in tmp_path.iterdir()}


@pytest.mark.parametrize("moved", [0, 1, 2])
def test_a_save_that_is_cut_short_leaves_a_whole_model(ecg, tmp_path, monkeypatch, moved):
    uqcore.load("ecg-beat").save(tmp_path)
    move, left = Path.replace, iter(range(moved))

    def dying(path, target):
        if next(left, None) is None:
            raise KeyboardInterrupt
        return move(path, target)

    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr(Path, "replace", dying)
        ecg.save(tmp_path, overwrite=True)
    found = uqcore.load(tmp_path)
    assert found.card.about == ecg.card.about and found.heldout.equals(ecg.heldout)
    assert len(list(tmp_path.iterdir())) == 3


class Hub(BaseHTTPRequestHandler):
    """Serves the shipped `ecg` as clinic/ecg."""

    def do_GET(self):
        folder, name = bundle.locate("ecg"), self.path.partition("?")[0].rpartition("/")[2]
        known = "/clinic/ecg/" in self.path and (folder / name).is_file()
        content = (folder / name).read_bytes() if known else b""
        self.send_response(200 if known else 404)
        for header, value in (
            ("X-Repo-Commit", "c" * 40),
            ("ETag", hashlib.sha256(content).hexdigest()),
            ("Content-Length", len(content)),
        ):
            self.send_header(header, str(value))
        self.end_headers()
        self.wfile.write(content * (self.command == "GET"))

    do_HEAD = do_GET


def test_a_model_loads_from_a_stand_in_for_the_hub(tmp_path):
    recording = save(tmp_path / "a.csv", draw(rhythm(early={8: "V"})))
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        own = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
        own |= {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "HF_HOME": str(tmp_path), "NO_PROXY": "127.0.0.1"}
        found, missing = (
            subprocess.run(
                [sys.executable, "-m", "uqcore", "predict", name, recording, "--json"],
                env=own,
                capture_output=True,
                text=True,
            )
            for name in ("hf://clinic/ecg", "hf://clinic/other")
        )
        hub.shutdown()
    assert json.loads(found.stdout)["finding"] == "V"
    assert missing.returncode == 1 and "could not be downloaded" in missing.stderr and "Traceback" not in missing.stderr


def test_memory_stays_flat_over_a_thousand_cases(ecg, tmp_path):
    recording, used = save(tmp_path / "a.csv", draw(rhythm(10), 10)), []
    for count in (100, 1000):
        for _ in range(count):
            ecg.assess(recording)
        gc.collect()
        used.append(psutil.Process().memory_info().rss)
    assert used[1] - used[0] < 20e6
