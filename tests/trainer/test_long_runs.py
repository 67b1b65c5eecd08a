"""Training in several processes, and training that is stopped and started again."""

import os
import signal
import subprocess
import sys

import pyoxigraph as ox
import pytest

from qase_sparql import Engine
from qase_trainer import train
from qase_trainer.embedding.trainer import EmbeddingTrainer
from qase_trainer.runtime import checkpoint
from qase_trainer.runtime.progress import Progress
from qase_trainer.scorer import training
from tests.conftest import CATALOGUE, LEFT_OUT
from tests.running import COMMAND, free_port, wait_until
from tests.trainer.test_training import QUICK, links_of

TORCHRUN = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]


def quality(engine):
    """F1 of the default suggestions, against the facts that the example leaves out."""
    found = links_of(engine.suggest()).keys()
    left_out = {tuple(map(str, quad.triple)) for quad in ox.parse(path=LEFT_OUT)}
    return 2 * len(found & left_out) / (len(found) + len(left_out))


def test_two_processes_reach_the_quality_of_one(engine, tmp_path):
    path = tmp_path / "model.qase"
    command = [*TORCHRUN, f"--master-port={free_port()}", "-m", "qase_sparql", "train", CATALOGUE]
    done = subprocess.run(
        [*command, "--method=cqd-a", "--device=cpu", "--output", path],
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    assert done.stderr.count("The model is in") == 1
    assert quality(Engine(CATALOGUE, path)) >= quality(engine) - 0.04


def test_a_killed_run_resumes(engine, tmp_path):
    path, environment = tmp_path / "model.qase", os.environ | {"XDG_CACHE_HOME": str(tmp_path)}
    command = [*COMMAND, "train", CATALOGUE, "--output", path]
    with subprocess.Popen(command, env=environment) as first:
        wait_until(lambda: any(tmp_path.glob("**/*.checkpoint/*.safetensors")))
        first.kill()
    assert (first.returncode, path.exists()) == (-signal.SIGKILL, False)
    assert [folder.stat().st_mode & 0o077 for folder in tmp_path.glob("qase-sparql/*")] == [0]
    second = subprocess.run([*command, "--method=cqd-a"], env=environment, capture_output=True, text=True, check=True)
    assert "Going on from" in second.stderr
    assert quality(Engine(CATALOGUE, path)) >= quality(engine) - 0.04
    assert not any(tmp_path.glob("**/*.checkpoint"))


class StoppingAtTheScores(Progress):
    def stage(self, description, steps):
        if description == "Fitting the scores":
            raise KeyboardInterrupt
        return super().stage(description, steps)


def test_finished_stages_are_not_done_again(tmp_path, monkeypatch):
    options = {"method": "cqd-a", "config": QUICK, "checkpoints": tmp_path, "device": "cpu"}  # a GPU is not exact
    monkeypatch.setattr(checkpoint, "_SHORTEST_RUN", 0)
    unbroken = train(CATALOGUE, **options)
    with pytest.raises(KeyboardInterrupt):
        train(CATALOGUE, **options, progress=StoppingAtTheScores())
    monkeypatch.delattr(EmbeddingTrainer, "run_epoch")
    monkeypatch.delattr(training, "gather_examples")
    with pytest.raises(AttributeError, match="run_epoch"):
        train(CATALOGUE, **options, seed=1)  # another run takes nothing from it
    assert train(CATALOGUE, **options).table.scores.tolist() == unbroken.table.scores.tolist()
