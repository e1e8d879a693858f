"""The interface of cuda.compute. Each algorithm runs at once, built, and after pickling."""

import importlib
import pickle
from pathlib import Path

import numpy as np
import pytest
from arrays import SIMULATED, get, numbers, put, same

import warpfold as wf
from warpfold import compute
from warpfold.compute import OpKind, SortOrder

N = 20000
HOST = numbers(N)
ZERO = np.zeros(1, "i4")
OFFSETS = np.array([0, 3, 3, 900, N])
RUN_TIME = {"num_items", "num_segments", "num_values", "begin_bit", "end_bit", "stream"}
NO_TEMP = {"unary_transform", "binary_transform", "lower_bound", "upper_bound"}


def poisoned(count, dtype="i4"):
    return put(np.full(count, 77, dtype))


def in_two_phases(built, **arguments):
    size = built(temp_storage=None, **arguments)
    built(temp_storage=poisoned(size, "u1"), **arguments)


@pytest.fixture(params=["at once", "built", "pickled"])
def call(request):
    def run(name, **arguments):
        if request.param == "at once":
            return getattr(compute, name)(**arguments)
        if name == "histogram_even":
            arguments = {"h_" * ("level" in key) + key: value for key, value in arguments.items()}
        known = {key: value for key, value in arguments.items() if key not in RUN_TIME}
        built = getattr(compute, f"make_{name}")(**known)
        if request.param == "pickled":
            built = pickle.loads(pickle.dumps(built))
        arguments.pop("order", None)
        links = wf.cache.stats()["links"]
        built(**arguments) if name in NO_TEMP else in_two_phases(built, **arguments)
        assert wf.cache.stats()["links"] == links

    return run


def total(d_in, count, dtype="i8"):
    out = poisoned(1, dtype)
    compute.reduce_into(
        d_in=d_in, d_out=out, num_items=count, op=OpKind.PLUS, h_init=np.zeros(1, dtype)
    )
    return get(out)[0]


def listed(iterator, count, dtype="i4"):
    out = poisoned(count, dtype)
    compute.unary_transform(d_in=iterator, d_out=out, op=OpKind.IDENTITY, num_items=count)
    return out


@pytest.mark.parametrize("op", [OpKind.PLUS, lambda a, b: a + b])
@pytest.mark.parametrize("count", [0, N - 1])
def test_reduce(call, op, count):
    out = poisoned(1)
    call("reduce_into", d_in=put(HOST), d_out=out, num_items=count, op=op, h_init=ZERO + 5)
    same(out, ZERO + 5 + HOST[:count].sum(dtype="i4"))


def test_reduce_of_nested_structs(call):
    @compute.gpu_struct
    class Range:
        low: np.int32
        high: np.int32

    Summary = compute.gpu_struct({"count": np.int64, "range": Range})

    def merge(a, b):
        ends = Range(min(a.range.low, b.range.low), max(a.range.high, b.range.high))
        return Summary(a.count + b.count, ends)

    items = compute.TransformIterator(put(HOST), lambda x: Summary(1, (x, x)))
    out = put(np.zeros(1, Summary.dtype))
    call(
        "reduce_into", d_in=items, d_out=out, num_items=N, op=merge, h_init=Summary(0, Range(0, 0))
    )
    same(out, np.array([(N, (HOST.min(), HOST.max()))], Summary.dtype))


def test_segmented_reduce(call):
    out, offsets = poisoned(4), put(OFFSETS)
    call(
        "segmented_reduce",
        d_in=put(HOST),
        d_out=out,
        num_segments=4,
        start_offsets_in=offsets[:-1],
        end_offsets_in=offsets[1:],
        op=OpKind.PLUS,
        h_init=ZERO,
    )
    same(out, np.array([part.sum() for part in np.split(HOST, OFFSETS[1:-1])], "i4"))


def test_segments_of_iterators(call):
    starts = compute.TransformIterator(compute.CountingIterator(np.int64(0)), lambda i: i * 100)
    out = poisoned(30, "i8")
    call(
        "segmented_reduce",
        d_in=compute.CountingIterator(np.int64(0)),
        d_out=out,
        num_segments=30,
        start_offsets_in=starts,
        end_offsets_in=starts + 1,
        op=OpKind.PLUS,
        h_init=np.int64(0),
    )
    same(out, np.arange(3000).reshape(30, 100).sum(1))


def test_scans(call):
    out, sums = poisoned(N), HOST.cumsum(dtype="i4")
    arguments = {"d_in": put(HOST), "d_out": out, "op": OpKind.PLUS, "num_items": N}
    call("inclusive_scan", init_value=None, **arguments)
    same(out, sums)
    for start in (ZERO + 3, put(ZERO + 3)):
        call("exclusive_scan", init_value=start, **arguments)
        same(out, sums - HOST + 3)


def test_transforms(call):
    x, out = put(HOST), poisoned(N, "f8")
    call("unary_transform", d_in=x, d_out=out, op=lambda a: a / 2, num_items=N)
    same(out, HOST / 2)
    call(
        "binary_transform", d_in1=x, d_in2=put(HOST[::-1]), d_out=out, op=OpKind.MINUS, num_items=N
    )
    same(out, (HOST - HOST[::-1]).astype("f8"))


@pytest.mark.parametrize(
    ("name", "how", "key"),
    [
        ("merge_sort", {"op": OpKind.LESS}, HOST),
        ("merge_sort", {"op": lambda a, b: abs(a) > abs(b)}, -abs(HOST)),
        ("radix_sort", {"order": SortOrder.DESCENDING}, -HOST),
        ("radix_sort", {"order": SortOrder.ASCENDING, "begin_bit": 1, "end_bit": 4}, HOST & 14),
    ],
)
def test_sorts(call, name, how, key):
    keys, values, order = poisoned(N), poisoned(N, "i8"), np.argsort(key, stable=True)
    call(
        name,
        d_in_keys=put(HOST),
        d_in_values=put(np.arange(N)),
        d_out_keys=keys,
        d_out_values=values,
        num_items=N,
        **how,
    )
    same((keys, values), (HOST[order], order))


@pytest.mark.parametrize(("begin", "end"), [(0, 0), (5, 5), (32, None)])
def test_a_sort_by_no_bits_keeps_the_order(begin, end):
    how = {"num_items": N - 1, "begin_bit": begin, "end_bit": end}
    keys, values = poisoned(N), poisoned(N, "i8")
    operands = {"d_in_keys": put(HOST), "d_in_values": put(np.arange(2 * N))[::2]}
    operands |= {"d_out_keys": keys, "d_out_values": values}
    compute.radix_sort(order=SortOrder.DESCENDING, **operands, **how)
    same((keys, values), (np.append(HOST[:-1], np.int32(77)), [*range(0, 2 * N - 2, 2), 77]))

    doubled = compute.DoubleBuffer(put(HOST), poisoned(N))
    built = compute.make_radix_sort(d_in_keys=doubled, order=SortOrder.ASCENDING)
    in_two_phases(built, d_in_keys=doubled, **how)
    same(doubled.current()[:-1], HOST[:-1])


def test_a_transform_takes_only_num_items_of_strided_arrays():
    out, grid = poisoned(N), poisoned((100, 400))
    compute.unary_transform(d_in=put(HOST)[::2], d_out=out, op=OpKind.IDENTITY, num_items=9)
    same(out, np.concatenate([HOST[:18:2], np.full(N - 9, 77, "i4")]))
    compute.unary_transform(d_in=put(HOST)[::-1], d_out=grid[:, ::2], op="a", num_items=N)
    same(grid[:, ::2], HOST[::-1].reshape(100, 200))


def test_double_buffers(call):
    host = numbers(10**5 if SIMULATED else 10**6, low=-(2**31), high=2**31)
    keys = compute.DoubleBuffer(put(host), poisoned(host.size))
    call(
        "radix_sort",
        d_in_keys=keys,
        d_out_keys=None,
        num_items=host.size,
        order=SortOrder.ASCENDING,
    )
    same(keys.current(), np.sort(host))


def test_segmented_sort(call):
    keys, offsets = poisoned(N), put(OFFSETS)
    call(
        "segmented_sort",
        d_in_keys=put(HOST),
        d_out_keys=keys,
        num_items=N,
        num_segments=4,
        start_offsets_in=offsets[:-1],
        end_offsets_in=offsets[1:],
        order=SortOrder.ASCENDING,
    )
    same(keys, np.concatenate([np.sort(part) for part in np.split(HOST, OFFSETS[1:-1])]))


def test_select(call):
    out, count, wanted = poisoned(N), poisoned(1, "u8"), HOST[HOST % 3 == 0]
    call(
        "select",
        d_in=put(HOST),
        d_out=out,
        d_num_selected_out=count,
        cond=lambda a: a % 3 == 0,
        num_items=N,
    )
    same((out[: wanted.size], count), (wanted, np.array([wanted.size], "u8")))


def test_three_way_partition(call):
    parts, counts = [poisoned(N) for _ in range(3)], poisoned(2)
    call(
        "three_way_partition",
        d_in=put(HOST),
        d_first_part_out=parts[0],
        d_second_part_out=parts[1],
        d_unselected_out=parts[2],
        d_num_selected_out=counts,
        select_first_part_op=lambda a: a < 0,
        select_second_part_op="a < 20",
        num_items=N,
    )
    wanted = HOST[HOST < 0], HOST[(HOST >= 0) & (HOST < 20)], HOST[HOST >= 20]
    same([part[: want.size] for part, want in zip(parts, wanted, strict=True)], wanted)
    same(counts, np.array([wanted[0].size, wanted[1].size], "i4"))


def test_unique_by_key(call):
    host = HOST // 40
    firsts = np.flatnonzero(np.diff(host, prepend=99))
    keys, items, count = poisoned(N), poisoned(N, "i8"), poisoned(1, "i8")
    call(
        "unique_by_key",
        d_in_keys=put(host),
        d_in_items=compute.CountingIterator(np.int64(0)),
        d_out_keys=keys,
        d_out_items=items,
        d_out_num_selected=count,
        op=OpKind.EQUAL_TO,
        num_items=N,
    )
    same((keys[: firsts.size], items[: firsts.size]), (host[firsts], firsts))
    same(count, [firsts.size])


def test_histogram(call):
    out = poisoned(8)
    call(
        "histogram_even",
        d_samples=put(HOST),
        d_histogram=out,
        num_output_levels=9,
        lower_level=np.int32(-20),
        upper_level=np.int32(20),
        num_samples=N,
    )
    same(out, np.bincount((HOST[(HOST >= -20) & (HOST < 20)] + 20) // 5).astype("i4"))


@pytest.mark.parametrize(("name", "side"), [("lower_bound", "left"), ("upper_bound", "right")])
def test_bounds(call, name, side):
    items, out = np.sort(HOST), poisoned(50, "u8")
    for sign, comp in ((1, None), (-1, lambda a, b: a > b)):
        call(
            name,
            d_data=put(sign * items),
            num_items=N,
            d_values=put(sign * HOST),
            num_values=50,
            d_out=out,
            comp=comp,
        )
        same(out, np.searchsorted(items, HOST[:50], side).astype("u8"))


def test_bounds_refuse_an_index_type_that_the_count_outgrows():
    def search(count):
        out = put(np.zeros(1, "u1"))
        data, needle = put(np.arange(count)), put(np.array([count]))
        compute.lower_bound(d_data=data, num_items=count, d_values=needle, num_values=1, d_out=out)
        return out

    same(search(255), np.array([255], "u1"))
    with pytest.raises(TypeError, match="d_out.* is too narrow"):
        search(256)


def test_the_modules_of_cuda_compute():
    for module, name in [
        ("algorithms", "reduce_into"),
        ("algorithms", "DoubleBuffer"),
        ("determinism", "Determinism"),
        ("iterators", "ZipIterator"),
        ("struct", "gpu_struct"),
    ]:
        found = importlib.import_module(f"warpfold.compute.{module}")
        assert getattr(found, name) is getattr(compute, name)
    assert compute.typing.IteratorT.__bound__ is compute.iterators.IteratorBase


def test_an_iterators_kind_ignores_values_but_not_types_or_code():
    def made(n):
        x, counting = put(HOST[:n]), compute.CountingIterator(np.int32(n))
        return [
            counting,
            compute.CountingIterator(np.int64(n)),
            compute.ConstantIterator(np.int32(n)),
            compute.ReverseIterator(x),
            compute.ReverseIterator(counting),
            compute.ZipIterator(x, counting),
            compute.PermutationIterator(x, counting),
            compute.CacheModifiedInputIterator(x, "stream"),
            compute.CacheModifiedInputIterator(x, "global"),
            compute.ShuffleIterator(n),
            compute.DiscardIterator(x),
            compute.TransformIterator(counting, lambda a: a + 1),
            compute.TransformIterator(counting, lambda a: a + 2),
            compute.TransformOutputIterator(x, lambda a: a + 1, np.int32),
        ]

    kinds = [iterator.kind for iterator in made(5)]
    assert kinds == [iterator.kind for iterator in made(9)]
    assert len(set(kinds)) == len(kinds)
    assert [iterator.value_type for iterator in made(5)[:2]] == [np.int32, np.int64]
    with pytest.raises(TypeError, match="output_value_type"):
        _ = compute.TransformOutputIterator(put(HOST), "a").value_type


def test_input_iterators():
    x, indices = put(HOST), numbers(99, low=0, high=N)
    same(listed(compute.CountingIterator(np.int32(4)) + 2, 9), np.arange(6, 15, dtype="i4"))
    same(listed(compute.ConstantIterator(np.int32(4)), 9), np.full(9, 4, "i4"))
    same(listed(compute.ReverseIterator(x) + 5, 9), HOST[::-1][5:14])
    same(listed(compute.PermutationIterator(x, put(indices)), 99), HOST[indices])
    same(listed(compute.CacheModifiedInputIterator(x, "stream"), N), HOST)
    shuffled = get(listed(compute.ShuffleIterator(N, seed=3), N, "i8"))
    same(np.sort(shuffled), np.arange(N))
    assert (shuffled == np.arange(N)).sum() < 20
    products = compute.TransformIterator(compute.ZipIterator(x, x), lambda pair: pair[0] * pair[1])
    assert total(products, N) == HOST @ HOST


def test_output_iterators():
    def doubled(a: np.int32) -> np.int64:
        return 2 * a

    backward, wide = poisoned(N), poisoned(N, "i8")
    outputs = compute.ZipIterator(
        compute.ReverseIterator(backward),
        compute.TransformOutputIterator(wide, doubled),
        compute.DiscardIterator(),
    )
    compute.unary_transform(d_in=put(HOST), d_out=outputs, op=lambda a: (a, a, a), num_items=N)
    same((backward, wide), (HOST[::-1], 2 * HOST.astype("i8")))


def test_raw_operator_with_state(call):
    source = b'extern "C" __device__ void f(const int* k, const int* a, int* b) { *b = *a * *k; }'
    out = poisoned(N)
    for k in (np.int32(3), np.int32(4)):
        op = compute.RawOp(
            ltoir=compute.op.DeviceCode(source, "cpp_source"),
            name="f",
            state=k.tobytes(),
            state_alignment=4,
        )
        call("unary_transform", d_in=put(HOST), d_out=out, op=op, num_items=N)
        same(out, HOST * k)


def test_a_build_from_dtypes_serves_any_array():
    types = {"op": OpKind.PLUS, "h_init": ZERO}
    built, out = compute.make_reduce_into(d_in=np.int32, d_out="i4", **types), poisoned(1)
    x = put(HOST)
    for view, host in ((x, HOST), (x[5:], HOST[5:]), (x[::3], HOST[::3])):
        in_two_phases(built, d_in=view, d_out=out, num_items=host.size, **types)
        same(out, ZERO + host.sum(dtype="i4"))
    again = compute.make_reduce_into(d_in=x, d_out=out, **types)
    assert compute.make_reduce_into(d_in=x[:7], d_out=poisoned(1), **types) is again


def test_arrays_of_one_class_get_a_build_for_each_dtype():
    first = {}
    for dtype in ("i4", "f8", "i4", "f8"):
        operands = {"d_in": put(HOST.astype(dtype)), "d_out": poisoned(1, dtype), "op": OpKind.PLUS}
        built = compute.make_reduce_into(h_init=ZERO.astype(dtype), **operands)
        assert first.setdefault(dtype, built) is built
        in_two_phases(built, h_init=ZERO.astype(dtype), num_items=N, **operands)
        same(operands["d_out"], HOST.sum(dtype=dtype, keepdims=True))
    assert first["i4"] is not first["f8"]


@pytest.mark.gpu
def test_a_chosen_stream(cp):
    out, stream = poisoned(1), cp.cuda.Stream()
    operands = {"d_in": put(HOST), "d_out": out, "op": OpKind.PLUS, "h_init": ZERO}
    in_two_phases(compute.make_reduce_into(**operands), num_items=N, stream=stream, **operands)
    stream.synchronize()
    same(out, ZERO + HOST.sum(dtype="i4"))


def test_a_blob_of_version_1_runs():
    blob = (Path(__file__).with_name("frozen") / "reduce-1.wfcompute").read_bytes()
    out = poisoned(1)
    in_two_phases(
        compute.deserialize(blob), d_in=put(HOST), d_out=out, num_items=N, op="a ^ b", h_init=ZERO
    )
    same(out, np.bitwise_xor.reduce(HOST, keepdims=True))


def test_bad_calls():
    good = {"d_in": put(HOST), "d_out": poisoned(N), "op": OpKind.PLUS}
    built = compute.make_inclusive_scan(**good)
    for change, error, words in (
        ({"num_items": N + 1}, ValueError, f"has {N} items"),
        ({"num_items": -1}, ValueError, "negative"),
        ({"d_in": put(HOST * 0.5)}, TypeError, "built for the types"),
        ({"d_in": HOST.tolist()}, TypeError, "host memory"),
        ({"temp_storage": poisoned(1, "u1")}, ValueError, "bytes"),
        ({"stream": "s"}, TypeError, "not a stream"),
    ):
        with pytest.raises(error, match=words):
            built(**{**good, "temp_storage": poisoned(N), "num_items": N, **change})
