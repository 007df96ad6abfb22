import os

import pytest
import torch
from hypothesis import HealthCheck, settings
from typer.testing import CliRunner

from spacy_crf_ner import warm_up
from spacy_crf_ner.cli import app
from spacy_crf_ner.runtime.kernels import choice as runtime_kernels
from spacy_crf_ner.runtime.kernels import numpy_kernels
from tests import nested, toy
from tests.shadow_device import shadow_gpu

# The first example of a test may compile a kernel.
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")
torch.set_num_threads(1)
if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"


@pytest.fixture(scope="session", autouse=True)
def warm_kernels():
    """Or the kernels would change from NumPy's to Numba's in the middle of some test."""
    assert warm_up()


@pytest.fixture
def exact_kernels(monkeypatch):
    """NumPy's, for a comparison with torch. Numba's round the LSTM's weights to 16 bits."""
    monkeypatch.setattr(runtime_kernels._choice, "kernels", numpy_kernels)


@pytest.fixture(params=["numpy", "numba"])
def kernels(request, monkeypatch):
    """Runs the test with each kind."""
    if request.param == "numpy":
        monkeypatch.setattr(runtime_kernels._choice, "kernels", numpy_kernels)
    return runtime_kernels.choose_kernels()


@pytest.fixture
def second_device():
    """GPU 0 is a simulated device. `second_device.operations` counts what has run on it."""
    with shadow_gpu() as mode:
        yield mode


def pytest_runtest_setup(item):
    if item.get_closest_marker("cuda") and not torch.cuda.is_available():
        pytest.skip("needs a CUDA device")


@pytest.fixture(
    scope="session", params=[("BIO", "spacy.Tokenizer.v1"), ("BILUO", toy.OURS)], ids=str
)
def either_scheme(request):
    """A trained pipeline. Tests must not change it."""
    scheme, tokenizer = request.param
    return toy.train(toy.blank(scheme=scheme, tokenizer=tokenizer))


@pytest.fixture(scope="session")
def trained():
    """A trained pipeline. Tests must not change it: `nlp` is a copy for that."""
    return toy.train(toy.blank())


@pytest.fixture(scope="session")
def trained_spans():
    """A trained `crf_spans`. Tests must not change it."""
    return nested.train(nested.blank())


@pytest.fixture
def nlp(trained):
    return toy.blank().from_bytes(trained.to_bytes())


@pytest.fixture(scope="session")
def model_path(trained, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "toy"
    trained.to_disk(path)
    return path


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Runs `spacy crf-ner ...` in an empty folder. An exception that escapes fails the test."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    return run
