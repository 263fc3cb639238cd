"""Training in a process of its own, which outlives the page that started it. All its state is in one folder."""

import json
import shutil
import subprocess
import sys
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock, Timeout

from uqcore import bundle
from uqcore.locations import home
from uqcore.records import InputError
lazy from uqcore.training.run import train

State = Literal["running", "done", "failed", "cancelled"]
_STARTING_SECONDS, _REPORT_SECONDS = 60, 0.25


class _Cancelled(Exception):
    pass


@dataclass(frozen=True)
class Job:
    folder: Path

    @classmethod
    def all(cls) -> list[Job]:
        """The newest first."""
        return [
            cls(path.parent)
            for path in sorted((home() / "jobs").glob("*/request.json"), key=lambda path: -path.stat().st_mtime)
        ]

    @classmethod
    def start(cls, name: str, source: str | Path, files: Mapping[str, bytes], options: Mapping[str, Any]) -> Job:
        """`source` is a manifest, or with `files` one among them. Those are deleted when the job ends."""
        if any(job.state == "running" for job in cls.all()):
            raise InputError("A model is being trained. Wait for it, or cancel it.")
        job = cls(home() / "jobs" / bundle.place_for(name).name)
        job.dismiss()
        try:
            job.folder.mkdir(parents=True)
            for each, content in files.items():
                (job.folder / "data" / each).parent.mkdir(parents=True, exist_ok=True)
                (job.folder / "data" / each).write_bytes(content)
            request = {
                "source": str(job.folder / "data" / source if files else source),
                "out": str(bundle.place_for(name)),
                **options,
            }
            (job.folder / "request.json").write_text(json.dumps(request), encoding="utf-8")
            with (job.folder / "output.txt").open("wb") as output:
                subprocess.Popen(
                    [sys.executable, "-m", __name__, job.folder], stdout=output, stderr=output, start_new_session=True
                )
        except OSError as error:
            job.dismiss()
            raise InputError(f"Training could not be started ({error.strerror}). Free some disk.") from None
        return job

    @property
    def ending(self) -> tuple[State, str] | None:
        path = self.folder / "ending.json"
        return tuple(json.loads(path.read_bytes())) if path.exists() else None

    @property
    def state(self) -> State:
        if not (self.folder / "progress.jsonl").exists():
            waited = time.time() - (self.folder / "request.json").stat().st_mtime
            return "running" if waited < _STARTING_SECONDS else "failed"
        try:
            with FileLock(self.folder / "lock", timeout=0):  # The system frees it, however the process ends.
                shutil.rmtree(self.folder / "data", ignore_errors=True)
                return self.ending[0] if self.ending else "failed"
        except Timeout:
            return "running"

    def progress(self) -> list[tuple[str, int, int, float | None]]:
        path = self.folder / "progress.jsonl"
        lines = path.read_text(encoding="utf-8").split("\n")[:-1] if path.exists() else []
        return [tuple(json.loads(line)) for line in lines]

    def cancel(self) -> None:
        (self.folder / "cancel").touch()

    def dismiss(self) -> None:
        """Forget a job that has ended. Its model stays."""
        shutil.rmtree(self.folder, ignore_errors=True)

    def run(self) -> None:
        request, losses, reported = json.loads((self.folder / "request.json").read_bytes()), [], 0.0
        with FileLock(self.folder / "lock"), (self.folder / "progress.jsonl").open("a", encoding="utf-8") as lines:

            def report(stage: str, done: int, total: int, loss: float | None) -> None:
                nonlocal reported
                if (self.folder / "cancel").exists():
                    raise _Cancelled
                losses.extend([] if loss is None else [loss])
                if done == total or len(losses) >= total / 40 or time.monotonic() - reported > _REPORT_SECONDS:
                    print(
                        json.dumps([stage, done, total, sum(losses) / len(losses) if losses else None]),
                        file=lines,
                        flush=True,
                    )
                    reported = time.monotonic()
                    losses.clear()

            ending = ("failed", "Training stopped on an unexpected error. `uqcore train` shows it in full.")
            try:
                train(Path(request.pop("source")), **request, progress=report)
                ending = ("done", "")
            except _Cancelled:
                ending = ("cancelled", "")
            except (InputError, OSError) as error:
                ending = ("failed", str(error))
            finally:
                for folder in (self.folder / "data", Path(f"{request['out']}.checkpoints")):
                    shutil.rmtree(folder, ignore_errors=True)
                (self.folder / "ending.json").write_text(json.dumps(ending), encoding="utf-8")


if __name__ == "__main__":
    Job(Path(sys.argv[1])).run()
