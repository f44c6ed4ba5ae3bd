"""Analyses a year of made-up temperatures with dpnp on an AMD GPU, and checks each step against NumPy."""

import sys
from types import ModuleType
from typing import Any

import dpnp
import numpy

STATIONS, DAYS = 24, 365


def analyse(xp: ModuleType, **where: str) -> dict[str, Any]:
    """The same code runs with either library."""
    days = xp.arange(DAYS, **where)
    latitudes = xp.linspace(0, 1.2, STATIONS, **where)[:, None]
    noise = (days * 7919 + xp.arange(STATIONS, **where)[:, None] * 104729) % 1009 / 100
    degrees = 28 * xp.cos(latitudes) - 12 * xp.sin(latitudes) * xp.cos(days * (2 * xp.pi / DAYS)) + noise
    means = degrees.mean(axis=1)
    order = xp.argsort(degrees[5], kind="stable")
    frost = xp.zeros_like(degrees, dtype="int32")
    frost[degrees < 5] = 1
    return {
        "creation": xp.eye(5, **where) + xp.full((5, 5), 2.5, **where) * xp.tri(5, **where),
        "element-wise functions": xp.exp(degrees / 30) + xp.sqrt(xp.abs(degrees)) + xp.log1p(noise),
        "single precision": xp.tanh(degrees.astype("float32") / 20) ** 2,
        "complex numbers": xp.abs(xp.exp(1j * degrees) + 1),
        "reductions": xp.stack([degrees.sum(axis=0), degrees.max(axis=0), degrees.argmin(axis=0)]),
        "running sums": xp.cumsum(frost, axis=1),
        "sorting": xp.sort(degrees, axis=1),
        "searching": xp.searchsorted(xp.sort(degrees[0]), means),
        "unique values": xp.unique(xp.floor(degrees)),
        "indexing": xp.take(degrees, order[-10:], axis=1)[::2, ::-1],
        "masks": xp.where(frost.any(axis=1), means, -1)[xp.nonzero(means > 20)[0]],
        "statistics": xp.stack([means, degrees.std(axis=1), xp.median(degrees, axis=1)]),
        "a histogram": xp.histogram(degrees, bins=12, range=(-10, 50))[0],
    }


def main() -> int:
    device = dpnp.empty(0, device="hip:gpu").sycl_device
    print(f"dpnp {dpnp.__version__} on {device.name}")
    expected, wrong = analyse(numpy), 0
    for name, result in analyse(dpnp, device="hip:gpu").items():
        tolerance = 1e-5 if result.dtype == "float32" else 1e-11
        values = result.asnumpy()
        same = values.shape == expected[name].shape and numpy.allclose(
            values, expected[name], tolerance, tolerance
        )
        agrees = same and result.sycl_device == device
        print(f"  {name}: {'agrees' if agrees else 'DIFFERS'}", flush=True)
        wrong += not agrees
    print(f"FAIL: {wrong} results differ from NumPy's" if wrong else "PASS: every result agrees with NumPy")
    return int(wrong > 0)


if __name__ == "__main__":
    sys.exit(main())
