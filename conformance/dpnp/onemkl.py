"""What dpnp leaves to oneMKL must give the CPU device's numbers on the GPU, or raise an exception.

dpnp draws most distributions on its default device, so this runs once for each device, and compares what they print.
"""

import json
import os
import subprocess
import sys
from collections.abc import Callable
from typing import Any

import numpy

SIZE = 64
# The parameters of each distribution.
DISTRIBUTIONS: dict[str, tuple[Any, ...]] = {
    "beta": (2.0, 3.0), "binomial": (10, 0.3), "chisquare": (4,), "exponential": (2.0,), "f": (5, 7),
    "gamma": (2.0,), "geometric": (0.3,), "gumbel": (), "hypergeometric": (20, 10, 5), "laplace": (),
    "logistic": (), "lognormal": (), "multinomial": (8, [0.2, 0.3, 0.5]), "negative_binomial": (5, 0.4),
    "noncentral_chisquare": (3.0, 2.0), "normal": (), "pareto": (3.0,), "poisson": (4.0,), "power": (2.0,),
    "randint": (0, 100), "random": (), "rayleigh": (), "standard_cauchy": (), "standard_exponential": (),
    "standard_gamma": (2.0,), "standard_normal": (), "standard_t": (5.0,), "triangular": (0.0, 1.0, 3.0),
    "uniform": (2.0, 5.0), "vonmises": (0.5, 2.0), "wald": (1.0, 2.0), "weibull": (2.0,), "zipf": (3.0,),
}  # fmt: skip
# oneMKL 2026.2's kernel for GPUs raises to the power of the shape, where its inverse belongs.
WRONG_IN_ONEMKL = {"random.weibull"}


def compute(chosen: str) -> dict[str, Any]:
    """The results of the cases whose names begin so."""
    import dpnp

    def draw(name: str) -> Any:
        dpnp.random.seed(1)
        # The default generator differs between CPUs and GPUs, so only the statistics of many values can be compared.
        values = dpnp.asnumpy(getattr(dpnp.random, name)(*DISTRIBUTIONS[name], size=SIZE * SIZE))
        return numpy.quantile(values, [0.25, 0.5, 0.75])

    def matrix() -> Any:
        return dpnp.asarray(
            numpy.fromfunction(lambda row, column: 1 / (1 + row + column) + (row == column), (8, 8))
        )

    cases: dict[str, Callable[[], Any]] = {
        "matmul": lambda: matrix() @ matrix(),
        "dot of vectors": lambda: dpnp.dot(matrix()[0], matrix()[1]),
        "dot of a matrix and a vector": lambda: dpnp.dot(matrix(), matrix()[1]),
        "fft": lambda: dpnp.abs(dpnp.fft.fft(matrix())),
        "linalg.solve": lambda: dpnp.linalg.solve(matrix(), matrix()[0]),
        "linalg.inv": lambda: dpnp.linalg.inv(matrix()),
        "linalg.det": lambda: dpnp.linalg.det(matrix()),
        "linalg.cholesky": lambda: dpnp.linalg.cholesky(matrix()),
        "linalg.qr": lambda: dpnp.abs(dpnp.linalg.qr(matrix())[1]),
        "linalg.eigvalsh": lambda: dpnp.linalg.eigvalsh(matrix()),
        "linalg.svdvals": lambda: dpnp.linalg.svdvals(matrix()),
        "cov": lambda: dpnp.cov(matrix()),
    }
    cases |= {f"random.{name}": (lambda name=name: draw(name)) for name in DISTRIBUTIONS}  # type: ignore[misc]
    results: dict[str, Any] = {}
    for name, case in cases.items():
        if not name.startswith(chosen):
            continue
        try:
            results[name] = case().tolist()
        except Exception as error:
            results[name] = " ".join(str(error).split())
    return results


def on(selector: str, chosen: str = "") -> dict[str, Any]:
    environment = {**os.environ, "ONEAPI_DEVICE_SELECTOR": selector}
    printed = subprocess.check_output([sys.executable, __file__, chosen], env=environment, text=True)
    results: dict[str, Any] = json.loads(printed.splitlines()[-1])
    return results


def main() -> int:
    cpu, wrong = on("opencl:cpu"), 0
    # Once oneMKL has refused a device, its next BLAS call crashes. So each of those cases gets a process of its own.
    groups = [name for name in cpu if not name.startswith("random.")] + ["random."]
    for name, result in (pair for group in groups for pair in on("hip:gpu", group).items()):
        if isinstance(result, str):
            print(f"{name}: raises {result[:150]}")
            continue
        is_random = name.startswith("random.")
        slack = 0.15 * numpy.ptp(cpu[name]) if is_random else 1e-10
        right = not isinstance(cpu[name], str) and numpy.allclose(result, cpu[name], rtol=1e-10, atol=slack)
        print(f"{name}: right" if right else f"{name}: WRONG: {result}, not {cpu[name]}")
        wrong += right == (name in WRONG_IN_ONEMKL)
    return int(wrong > 0)


if __name__ == "__main__":
    if sys.argv[1:]:
        print(json.dumps(compute(sys.argv[1])))
    else:
        sys.exit(main())
