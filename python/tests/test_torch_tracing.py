"""The top-level functions under PyTorch's tracers. On the simulator, CPU tensors stand in."""

import io
import itertools
import subprocess
import sys
from functools import partial

import framework_calls
import numpy as np
import pytest
from arrays import SIMULATED
from framework_calls import CALLS, arrays_of, inputs

import warpfold as wf
from warpfold import compute

pytestmark = [pytest.mark.frameworks, pytest.mark.filterwarnings("ignore::DeprecationWarning")]
DEVICE = "cpu" if SIMULATED else "cuda"
each_call = pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)


@pytest.fixture(autouse=True)
def fresh_compiler(torch):
    torch.compiler.reset()


@pytest.fixture
def given(torch):
    return lambda *sizes: tuple(torch.tensor(x, device=DEVICE) for x in inputs(*sizes))


def agree(found, wanted):
    import torch

    torch.testing.assert_close(arrays_of(found), arrays_of(wanted), equal_nan=True)


def exported(torch, call, arguments, **options):
    class Model(torch.nn.Module):
        def forward(self, x, labels, offsets):
            return call(x, labels, offsets)

    return torch.export.export(Model(), arguments, **options)


@each_call
def test_a_whole_graph_serves_any_size(torch, given, call):
    from torch._dynamo.testing import CompileCounterWithBackend

    backend = CompileCounterWithBackend("aot_eager")
    compiled = torch.compile(call, fullgraph=True, dynamic=True, backend=backend)
    for sizes in (6, 9, 0), (7, 13, 1), (10, 11, 2):
        agree(compiled(*given(*sizes)), call(*given(*sizes)))
    assert backend.frame_count == 1


@each_call
def test_export(torch, given, call):
    rows, columns = torch.export.Dim.AUTO, torch.export.Dim.AUTO
    shapes = {0: rows, 1: columns}, {0: rows}, None
    program = exported(torch, call, given(), dynamic_shapes=shapes)
    agree(program.module()(*given(8, 12, 1)), call(*given(8, 12, 1)))


@each_call
def test_make_fx_records_the_call_and_not_its_result(torch, given, call):
    from torch.fx.experimental.proxy_tensor import make_fx

    graph = make_fx(call)(*given())
    agree(graph(*given(6, 9, 1)), call(*given(6, 9, 1)))


@each_call
@pytest.mark.parametrize("batched_labels", [False, True])
def test_vmap(torch, given, call, batched_labels):
    examples = [given(6, 9, seed) for seed in range(3)]
    x, labels, offsets = (torch.stack(each, -1) for each in zip(*examples, strict=True))
    if not batched_labels:
        labels, offsets = examples[0][1:]
        examples = [(each[0], labels, offsets) for each in examples]
    dims = (2, 1, 1) if batched_labels else (2, None, None)
    found = torch.vmap(call, dims)(x, labels, offsets)
    wanted = zip(*(arrays_of(call(*each)) for each in examples), strict=True)
    agree(found, tuple(map(torch.stack, wanted)))


def test_vmap_along_axes_is_one_call(torch, given):
    from torch.fx.experimental.proxy_tensor import make_fx

    x = torch.stack([given()[0]] * 4).reshape(2, 2, 6, 9)
    graph = make_fx(torch.vmap(torch.vmap(lambda x: wf.softmax(x, 0))))(x)
    assert sum("warpfold" in str(node.target) for node in graph.graph.nodes) == 1
    agree(graph(x), x.softmax(2))


def test_inductor_and_cuda_graphs(torch, given):
    def job(x, labels, offsets):
        best = wf.topk(wf.softmax(x * 2), 3).values + 1
        return wf.quantile(wf.reduce(np.add, best, labels=labels, groups=4), 0.4, 1) * 3

    compiled = torch.compile(job, fullgraph=True, mode=None if SIMULATED else "reduce-overhead")
    skips = torch._dynamo.utils.counters["inductor"]["cudagraph_skips"]
    for seed in range(5):
        agree(compiled(*given(3000, 50, seed)).clone(), job(*given(3000, 50, seed)))
    assert torch._dynamo.utils.counters["inductor"]["cudagraph_skips"] == skips


def test_what_an_operator_reads_is_no_stale_constant(torch, given, monkeypatch):
    x = given()[0]

    def job(x, table):
        return wf.transform(lambda a: framework_calls.halved(a) + table[1], x)

    compiled = torch.compile(job, fullgraph=True, backend="aot_eager")
    for shift, table in (2, x[0]), (2, x[1]), (5, x[1]):
        monkeypatch.setattr(framework_calls, "SHIFT", shift)
        agree(compiled(x, table), (x / 2 + shift + table[1]).double())


@pytest.mark.parametrize("dynamic", [False, True])
def test_numbers_and_operators_may_be_arguments(torch, given, dynamic):
    def adding(k):
        def add(a: np.float32, times=2, *, more=1) -> np.float32:
            return a + k * times + more

        return add

    def job(x, op, t, n, axis):
        scaled = wf.transform(lambda a, n=n: a * t + n, wf.transform(op, x), dtype=x.dtype)
        return wf.reduce(wf.Operator(lambda a, b: a + b, commutative=True), scaled[None], axis)

    compiled = torch.compile(job, fullgraph=True, dynamic=dynamic, backend="aot_eager")
    x = given()[0]
    for k, t, n, axis in (1, 0.5, 2, 2), (3, 0.5, 2, 2), (3, 0.25, 5, 2), (3, 2.0, 7, 1):
        agree(compiled(x, adding(k), t, n, axis), ((x + 2 * k + 1) * t + n)[None].sum(axis))


@pytest.mark.parametrize("backend", ["eager", "aot_eager"])
def test_outputs_are_written(torch, given, backend):
    def job(x, out, count):
        assert wf.cumsum(x, 1, out=out) is not None
        return wf.select("a > 0", x, size=3, out_count=count)

    x = given()[0]
    out, count = torch.zeros_like(x), torch.zeros((), dtype=torch.int64, device=DEVICE)
    agree(torch.compile(job, fullgraph=True, backend=backend)(x, out, count), x[x > 0][:3])
    agree((out, count), (x.cumsum(1), (x > 0).sum()))


def test_a_call_that_waits_breaks_the_graph_or_says_why(torch, given):
    def job(x):
        return wf.argwhere(x > 1) + 1

    x = given()[0]
    agree(torch.compile(job, backend="aot_eager")(x), (x > 1).nonzero() + 1)
    torch.compiler.reset()
    with pytest.raises(Exception, match="Give `size`"):
        torch.compile(job, fullgraph=True, backend="aot_eager")(x)
    with pytest.raises(RuntimeError, match="cannot be traced"):
        torch.vmap(job)(x)


def test_other_tracers_get_the_call_or_an_error(torch, given):
    from torch.fx.experimental.proxy_tensor import make_fx

    x, y = given()[0], given(6, 9, 1)[0]
    agree(torch.jit.trace(lambda x: wf.sum(x, 0), x)(y), y.sum(0))
    with pytest.raises(TypeError, match="only tensors|tracing this call"):
        torch.fx.symbolic_trace(lambda x: wf.sum(x))

    def negated(transform, x):
        out = torch.empty_like(x)
        transform(d_in=x, d_out=out, op="-a", num_items=54)
        return out

    built = compute.make_unary_transform(d_in=x, d_out=x, op="-a")
    for transform, mode in itertools.product([compute.unary_transform, built], ["real", "fake"]):
        with pytest.raises(TypeError, match="not those of warpfold.compute"):
            make_fx(partial(negated, transform), tracing_mode=mode)(x)


def test_a_gradient_is_not_dropped(torch, given):
    x = given()[0].requires_grad_()
    with pytest.raises(TypeError, match="warpfold.torch"):
        torch.compile(lambda x: wf.sum(x), backend="aot_eager")(x)
    with pytest.raises(TypeError, match="warpfold.torch"):
        torch.func.grad(wf.sum)(x)


@pytest.mark.parametrize("strict", [False, True])
def test_an_exported_program_runs_in_another_process(torch, given, strict, tmp_path):
    program = exported(torch, CALLS["closure"], given(), strict=strict)
    torch.export.save(program, saved := io.BytesIO())
    (tmp_path / "model.pt2").write_bytes(saved.getvalue())
    torch.save((given(6, 9, 1), CALLS["closure"](*given(6, 9, 1))), tmp_path / "example.pt")
    script = (
        "import torch, warpfold.torch; given, wanted = torch.load('example.pt');"
        "assert torch.equal(torch.export.load('model.pt2').module()(*given), wanted)"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


@pytest.mark.parametrize("name", ["sum", "recurrence", "sized", "ranks"])
def test_opcheck(torch, given, name):
    from torch.fx.experimental.proxy_tensor import make_fx

    class Checker(torch.fx.Interpreter):
        def call_function(self, target, args, kwargs):
            if "warpfold" in str(target):
                checked.append(torch.library.opcheck(target, (args[0], [*args[1]], [*args[2]])))
            return super().call_function(target, args, kwargs)

    checked = []
    Checker(make_fx(CALLS[name])(*given())).run(*given())
    assert checked and all(set(tests.values()) == {"SUCCESS"} for tests in checked)
