import os
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import HealthCheck, settings

from qase_sparql import Engine, Model
from qase_trainer import train
from tests.records import write_records
from tests.running import Server, run

ROOT = Path(__file__).parents[1]
CATALOGUE = ROOT / "examples" / "catalogue.ttl"
CASES = ROOT / "tests" / "cases"
LEFT_OUT = ROOT / "examples" / "left-out.ttl"

# The same examples on every run, and nothing kept between runs.
settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """One file that needs the example's model goes first. While it is trained, others run that do not."""
    waiting = dict.fromkeys(item.path for item in items if "model_file" in item.fixturenames)
    first = next(iter(waiting), None)
    items.sort(key=lambda item: (item.path != first, item.path in waiting))


@pytest.fixture(autouse=True, scope="session")
def private_folders(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("data")))
        patch.setenv("LANGUAGE", "en")
        yield


@pytest.fixture
def two_threads():
    """`make test` gives each worker only one."""
    import torch

    before = torch.get_num_threads()
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(before)


@pytest.fixture(scope="session")
def data():
    folder = Path(os.environ.get("QASE_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip(f"no public data in {folder}; QASE_DATA names the folder")
    return folder


@pytest.fixture(scope="session")
def suites(data, tmp_path_factory):
    """A folder with the W3C suites under rdf-tests, and real queries under queries."""
    folder = tmp_path_factory.mktemp("suites")
    for archive in (data / "sparql").glob("*.tar.gz"):
        shutil.unpack_archive(archive, folder)
    return folder


@pytest.fixture(scope="session")
def model_file(tmp_path_factory, worker_id):
    """The example, trained with every default, once for all of xdist's workers."""
    folder = tmp_path_factory.getbasetemp()
    path = (folder if worker_id == "master" else folder.parent) / "catalogue.qase"
    with FileLock(path.with_suffix(".lock")):
        if not path.exists():
            train(CATALOGUE).save(path)
    return path


@pytest.fixture(scope="session")
def coneless_file(model_file, tmp_path_factory):
    """For a server that is not asked for its cones. It would spend seconds on loading them."""
    replace(Model.load(model_file), cones=None).save(path := tmp_path_factory.mktemp("model") / "catalogue.qase")
    return path


@pytest.fixture(scope="session")
def engine(model_file):
    return Engine(CATALOGUE, model_file)


@pytest.fixture(scope="session")
def server(model_file):
    with Server(CATALOGUE, "--model", model_file) as running:
        yield running


@pytest.fixture(scope="session")
def small(tmp_path_factory):
    """A graph too small to learn from, with its model: a server that is given that model starts at once."""
    folder = tmp_path_factory.mktemp("small")
    (folder / "small.ttl").write_text("@prefix : <http://e.org/> . :a :knows :b, [ :knows :c ] .")
    assert run("train", folder / "small.ttl", "--output", folder / "small.qase").returncode == 0
    return folder / "small.ttl", "--model", folder / "small.qase"


@pytest.fixture(scope="module")
def scratch(small, tmp_path_factory):
    with Server(*small, "--store", tmp_path_factory.mktemp("store"), "--allow-updates") as server:
        yield server


@pytest.fixture(scope="session")
def text_model(tmp_path_factory):
    """The folder of a real sentence encoder that needs no download: a random vector for each letter."""
    import torch
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import StaticEmbedding
    from tokenizers import Tokenizer, models

    letters = {chr(code): code for code in range(0x460)}
    weights = torch.randn(len(letters), 32, generator=torch.Generator().manual_seed(0))
    module = StaticEmbedding(Tokenizer(models.BPE(letters, [], unk_token="\0")), weights)
    SentenceTransformer(modules=[module], device="cpu").save(
        str(folder := tmp_path_factory.mktemp("encoder")), create_model_card=False
    )
    return folder


@pytest.fixture(scope="session")
def records(tmp_path_factory):
    return write_records(tmp_path_factory.mktemp("records"))
