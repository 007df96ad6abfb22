import pytest
import torch
import torchcrf
from torch.testing import assert_close

from spacy_crf_ner import CRF

BIO = ["O", "B-PER", "I-PER"]
pytestmark = pytest.mark.filterwarnings("ignore:where received a uint8")


def pair(tags=5, **options):
    torch.manual_seed(0)
    theirs = torchcrf.CRF(tags, options.get("batch_first", False))
    for parameter in theirs.parameters():
        torch.nn.init.normal_(parameter)
    ours = CRF(tags, **options)
    ours.load_state_dict(theirs.state_dict())
    return ours, theirs


def batch(batch_first=False):
    mask = torch.arange(7)[:, None] < torch.tensor([7, 1, 4])
    tensors = torch.randn(7, 3, 5), torch.randint(5, (7, 3)), mask
    return [tensor.transpose(0, 1) if batch_first else tensor for tensor in tensors]


@pytest.mark.parametrize("backend", ["auto", "reference"])
@pytest.mark.parametrize("batch_first", [False, True])
@pytest.mark.parametrize("reduction", ["none", "sum", "mean", "token_mean"])
@pytest.mark.parametrize("masked", [False, True])
def test_replaces_pytorch_crf(backend, batch_first, reduction, masked):
    layers = pair(batch_first=batch_first, backend=backend)
    emissions, tags, mask = batch(batch_first)
    emissions.requires_grad_()
    mask = mask if masked else None
    results = []
    for layer in layers:
        likelihood = layer(emissions, tags, mask=mask, reduction=reduction)
        weighted = likelihood * torch.arange(1, likelihood.numel() + 1)
        gradients = torch.autograd.grad(weighted.sum(), [emissions, *layer.parameters()])
        results.append((likelihood, gradients, layer.decode(emissions, mask)))
    assert_close(*results, atol=1e-5, rtol=1e-5)


def test_same_seed_gives_pytorch_crfs_state_dict():
    states = []
    for layer in (CRF, torchcrf.CRF):
        torch.manual_seed(1)
        states.append(layer(3, True).state_dict())
    assert_close(*states)
    assert list(CRF(3, tag_names=BIO).state_dict()) == list(states[1])


def test_marginals_are_the_gradient_of_the_log_partition():
    ours, theirs = pair()
    emissions, _, mask = batch()
    theirs._compute_normalizer(emissions.requires_grad_(), mask).sum().backward()
    assert_close(ours.marginals(emissions, mask), emissions.grad)


def test_masked_steps_are_skipped_wherever_they_lie():
    ours, theirs = pair()
    emissions, tags, _ = batch()
    mask = torch.tensor([[0, 1, 1, 0, 0, 1, 0], [1, 0, 1, 0, 1, 0, 1], [0] * 7]).T.bool()
    emissions[~mask] = torch.nan
    likelihoods = ours(emissions, tags.masked_fill(~mask, -100), mask.byte(), "none")
    paths = ours.decode(emissions, mask)
    for row in (0, 1):
        kept = emissions[mask[:, row], row, None]
        assert_close(likelihoods[row], theirs(kept, tags[mask[:, row], row, None]))
        assert paths[row] == theirs.decode(kept)[0]
    assert (likelihoods[2], paths[2]) == (0, [])


def test_a_certain_path_is_never_above_zero():
    layer, _ = pair()
    emissions = 1e4 * torch.randn(50, 64, 5)
    likelihoods = layer(emissions, torch.tensor(layer.decode(emissions)).T, reduction="none")
    assert likelihoods.max() <= 0
    assert likelihoods.median() > -1e-6


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_precision_gives_the_float32_result(dtype):
    layer, _ = pair()
    emissions, tags = (300 * torch.randn(2000, 2, 5)).to(dtype), torch.randint(5, (2000, 2))
    with torch.autocast("cpu", dtype=torch.bfloat16):
        likelihood = layer(emissions.requires_grad_(), tags)
    likelihood.backward()
    assert likelihood == layer(emissions.float(), tags)
    assert emissions.grad.dtype == dtype
    assert layer.decode(emissions) == layer.decode(emissions.float())


def test_an_illegal_move_cannot_be_outscored():
    emissions = torch.tensor([[[0.0, -5.0, 1e6]], [[0.0, 0.0, 1e6]]])
    layer = CRF(3, tag_names=BIO)
    assert layer.decode(emissions) == [[1, 2]]
    assert layer.marginals(emissions)[0, 0, 2] == 0
    layer(emissions, torch.tensor([[0], [1]])).backward()
    assert all(parameter.grad.isfinite().all() for parameter in layer.parameters())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: CRF(0), "invalid number of tags: 0"),
        (lambda: CRF(2, tag_names=BIO), "expected 2 tag names, got 3"),
        (lambda: CRF(2, backend="cuda"), "got 'cuda'"),
        (lambda: CRF(3).decode(torch.zeros(2, 3)), "dimension of 3, got 2"),
        (lambda: CRF(3).decode(torch.zeros(2, 1, 4)), "is 3, got 4"),
        (lambda: CRF(3).decode(torch.zeros(2, 1, 3), torch.ones(1, 2)), r"\(2, 1\) and \(1, 2\)"),
        (lambda: CRF(3)(torch.zeros(1, 1, 3), torch.tensor([[0]]), None, "max"), "reduction: max"),
        (lambda: CRF(3)(torch.zeros(2, 1, 3), torch.tensor([[0], [-100]])), r"\[1, 0\] is -100"),
        (
            lambda: CRF(3, tag_names=BIO)(torch.zeros(2, 1, 3), torch.tensor([[0], [2]])),
            r"tags\[1, 0\] is I-PER",
        ),
    ],
)
def test_errors_show_what_was_received(call, message):
    with pytest.raises(ValueError, match=message):
        call()
