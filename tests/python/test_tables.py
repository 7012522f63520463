"""Tables, columns and labelled arrays: the exact answer or a refusal, never a rounded input."""

import collections
import datetime
import decimal
import types

import numpy as np
import pytest

import truesum
from backends import need

BIG = 2**53 + 1


@pytest.fixture
def libraries():
    names = {"pd": "pandas", "pa": "pyarrow", "pl": "polars", "xr": "xarray"}
    return {short: need(name) for short, name in names.items()} | {
        "np": np,
        "BIG": BIG,
        "Decimal": decimal.Decimal,
        "datetime": datetime,
    }


@pytest.mark.heavy
@pytest.mark.parametrize(
    "source",
    [
        "pd.DataFrame({'a': [BIG, 1 - BIG], 'b': [0.0, 0.0]})",
        "pd.DataFrame({'dtype': [BIG, 1 - BIG], 'b': [0.0, 0.0]})",
        "pd.DataFrame({'a': np.uint64([BIG]), 'b': [1 - BIG]})",
        "pd.DataFrame({'a': pd.Categorical([BIG, 1 - BIG]), 'b': [0.0, 0.0]})",
        "pd.Series([BIG, None, 1 - BIG], dtype=object).astype('category')",
        "pd.Categorical.from_codes([0, -1, 1], [BIG, 1 - BIG])",
        "pa.table({'a': [BIG, 1 - BIG], 'b': [0.0, 0.0]})",
        "pa.record_batch({'a': [BIG, 1 - BIG], 'b': [0.0, 0.0]})",
        "pa.chunked_array([[Decimal('0.1')]])",
        "pl.Series([[BIG, None]], dtype=pl.Array(pl.Int64, 2))",
        "pl.Series([{'a': BIG, 'b': 0.5}])",
        "pl.Series([2**100 + 1], dtype=pl.Int128).to_frame().with_columns(b=0.5)",
        "pl.DataFrame({'a': [Decimal('0.1')], 'b': [0.0]})",
        "pl.DataFrame({'a': [datetime.date(2020, 1, 1)], 'b': [0.0]})",
    ],
)
def test_a_conversion_that_may_round_is_refused(libraries, source):
    x = eval(source, libraries)
    for call in (
        truesum.nansum,
        truesum.Accumulator().add,
        lambda y: truesum.dot(np.ones(1), y, axis=0),
        lambda y: truesum.dot(need("dask.array").ones(1), y, axis=0),
    ):
        with pytest.raises(TypeError):
            call(x)


@pytest.mark.heavy
@pytest.mark.parametrize(
    "source",
    [
        "pd.DataFrame({'a': [1, 2], 'b': [1e300, -1e300], 'c': np.float32([0, np.nan])})",
        "pd.Series([BIG, 3 - BIG])",
        "pd.Series([1, None, 2], dtype='Int64')",
        "pd.Series([1e30, None, 3, -1e30], dtype='Float32')",
        "pd.Series([1e300, None, 3, -1e300], dtype='double[pyarrow]')",
        "pd.Series([1e300, None, 3, -1e300], dtype='category')",
        "pd.Series([1e300, 0, 3, -1e300], dtype='Sparse[float64]')",
        "pd.Series([True] * 3, dtype='boolean')",
        "pd.Index([BIG, 3 - BIG])",
        "pa.table({'a': [1, None, 2], 'b': [1e300, 0, -1e300]})",
        "pa.chunked_array([[BIG], [3 - BIG]])",
        "pa.chunked_array([[1e30, None], [3, -1e30]], pa.float32())",
        "pl.Series([1, None, 2], dtype=pl.Int16)",
        "pl.Series([[1e300, 3, -1e300]], dtype=pl.Array(pl.Float64, 3))",
        "pl.DataFrame({'a': [1, 1], 'b': [1e300, -1e300], 'c': [True, False]})",
        "xr.DataArray(np.array([BIG, 3 - BIG], '>i8'), attrs={'dtypes': 'unrelated'})",
    ],
)
def test_a_lossless_conversion_is_summed(libraries, source):
    assert truesum.nansum(eval(source, libraries)) == 3


@pytest.mark.heavy
@pytest.mark.parametrize(
    "source",
    [
        "pd.Series([BIG, None, 1 - BIG], dtype='Int64')",
        "pd.Series([BIG, None, 1 - BIG], dtype='int64[pyarrow]')",
        "pa.array([BIG, None, 1 - BIG])",
        "pa.chunked_array([[BIG, None], [1 - BIG]])",
        "pa.chunked_array([[BIG, None], [1 - BIG]]).dictionary_encode()",
        "pa.chunked_array([[-1.0, None], [2.0]]).dictionary_encode()",
        "pl.Series([BIG, None, 1 - BIG])",
    ],
)
def test_a_column_is_exact_in_place_and_refused_where_it_must_be_converted(libraries, source):
    column = eval(source, libraries)
    assert truesum.nansum(column) == 1
    with pytest.raises(TypeError):
        truesum.dot(need("dask.array").ones(1), column, axis=0)


@pytest.mark.heavy
def test_the_advice_for_a_table_that_is_refused():
    table = need("pyarrow").table({"a": [BIG, None, -BIG], "b": [0.5, 1, 1.5]})
    with pytest.raises(TypeError, match="each column alone.*without its missing values"):
        truesum.nansum(table)
    assert truesum.Accumulator().add(column.drop_null() for column in table.columns).sum() == 3


def test_only_known_types_are_converted():
    class Converts:
        def __init__(self, values, **types):
            vars(self).update(types, values=values)

        def __array__(self, dtype=None, copy=None):
            return np.asarray(self.values)

    assert truesum.sum(Converts([[0, 2.0**60]], dtypes=["int64", "float64"])) == 2**60
    for x in (
        Converts([[BIG, 0.5]], dtypes=["int64", "float64"]),
        Converts([BIG, np.nan], dtype="Int64"),
        Converts(np.float32([2**24 + 1]), dtype="int32"),
        Converts(np.float32([0.1]), dtype="float64"),
        Converts([1], dtype="float64"),
        Converts([0.1], dtype="a type from the future"),
        Converts([0.1], schema={"a": "money"}),
    ):
        with pytest.raises(TypeError, match="may round"):
            truesum.nansum(x)


@pytest.mark.heavy
def test_a_list_beside_a_dask_array_is_not_rounded():
    x = need("dask.array").ones(2)
    assert truesum.dot(x, [1, 0.5]).compute() == 1.5
    assert np.isnan(truesum.dot(x, [1, np.nan]).compute())
    with pytest.raises(TypeError, match="would round"):
        truesum.dot(x, [BIG, 0.5])


@pytest.mark.heavy
def test_named_dimensions_must_line_up():
    xr = need("xarray")
    x = xr.DataArray(np.arange(9.0).reshape(3, 3), {"x": [1, 2, 3]}, ("y", "x"))
    first = np.array([1.0, 0, 0])
    for weights, want in [
        (xr.DataArray(first, dims="y"), 3),
        (xr.DataArray(first, {"x": [3, 2, 1]}), 15),
        (xr.DataArray(np.tile(first, (3, 1)), dims=("x", "y")), 3),
    ]:
        for call in (
            lambda x, w: truesum.dot(x, w, axis=(0, 1)),
            lambda x, w: truesum.sum(x, where=w > 0),
            lambda x, w: truesum.Accumulator().add_products([x], [w]).sum(),
        ):
            with pytest.raises(ValueError, match="goes by position.*xarray.broadcast"):
                call(x, weights)
            assert call(*xr.broadcast(x, weights)) == want
    for weights in (xr.DataArray(first, dims="x"), xr.Variable("x", first), first):
        assert truesum.dot(x, weights, axis=(0, 1)) == 9
    with pytest.raises(ValueError, match="y and where would pair"):
        truesum.dot(need("dask.array").ones((3, 3)), x, axis=0, where=x.T > 0)


@pytest.mark.heavy
def test_labels_must_line_up():
    pd = need("pandas")
    x, y = pd.Series([1.0, 2, 4], list("abc")), pd.Series([1.0, 0, 0], list("cba"))
    table = pd.DataFrame(np.eye(3) * 7, list("cba"), list("abc"))
    for call in (
        lambda: truesum.dot(x, y),
        lambda: truesum.sum(x, where=y > 0),
        lambda: truesum.dot(table, y, axis=0),
        lambda: truesum.dot(table, table.T, axis=0),
    ):
        with pytest.raises(ValueError, match="different labels.*align"):
            call()
    assert truesum.dot(*x.align(y)) == 4
    assert truesum.dot(table, x, axis=1).tolist() == [7, 14, 28]
    assert truesum.dot(table, y.to_frame(), axis=0).tolist() == [7, 0, 0]


@pytest.mark.parametrize("kind", [dict, collections.ChainMap, types.MappingProxyType])
def test_a_mapping_is_not_its_keys(kind):
    numbers, arrays = kind({1: 5.0, 2: 7.0}), kind({1: np.ones(5), 2: np.ones(7)})
    for mapping, call in [
        (numbers, truesum.sum),
        (numbers, lambda values: truesum.dot([1, 1], values)),
        (arrays, lambda values: truesum.Accumulator().add(values).sum()),
        (arrays, lambda values: truesum.Accumulator().add_products([np.ones(1)] * 2, values).sum()),
    ]:
        with pytest.raises(TypeError, match=r"would give its keys; pass its values\(\)"):
            call(mapping)
        assert call(mapping.values()) == 12
