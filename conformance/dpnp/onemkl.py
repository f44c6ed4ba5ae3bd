"""What dpnp leaves to oneMKL must give NumPy's numbers, on the GPU and on the CPU device in the same process."""

import sys
from collections.abc import Callable
from typing import Any

import dpnp
import numpy

ORDER = 70
DRAWS = 4096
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
# Each takes NumPy or dpnp, and a positive definite matrix.
CASES: dict[str, Callable[[Any, Any], Any]] = {
    "matmul": lambda xp, a: a @ a[:, :7],
    "a batch of products": lambda xp, a: a.reshape(7, 10, -1) @ a.reshape(7, -1, 10),
    "a matrix times its transpose": lambda xp, a: a @ a.T,
    "dot of vectors": lambda xp, a: xp.dot(a[0], a[1]),
    "dot of long vectors": lambda xp, a: xp.dot(xp.tile(a.ravel(), 9), xp.tile(a.ravel(), 9)),
    "dot of complex vectors": lambda xp, a: xp.vdot(a[0] + 1j * a[1], a[2] + 1j * a[3]),
    "dot of a matrix and a vector": lambda xp, a: xp.dot(a, a[1]),
    "cov": lambda xp, a: xp.cov(a),
    "fft": lambda xp, a: xp.fft.fft(a),
    "rfft2 and back": lambda xp, a: xp.fft.irfft2(xp.fft.rfft2(a) ** 2),
    "solve": lambda xp, a: xp.linalg.solve(a, a[0]),
    "inv": lambda xp, a: xp.linalg.inv(a),
    "det": lambda xp, a: xp.linalg.det(a),
    "cholesky": lambda xp, a: xp.linalg.cholesky(a),
    "qr": lambda xp, a: xp.abs(xp.linalg.qr(a)[1]),
    "eigvalsh": lambda xp, a: xp.linalg.eigvalsh(a),
    "pinv": lambda xp, a: xp.linalg.pinv(a[:, :9]),
}


def quartiles(xp: Any, name: str) -> Any:
    """The generators differ, so only the statistics of many values can be compared."""
    xp.random.seed(1)
    values = getattr(xp.random, name)(*DISTRIBUTIONS[name], size=DRAWS)
    return numpy.quantile(dpnp.asnumpy(values), [0.25, 0.5, 0.75])


def main() -> int:
    matrix = numpy.fromfunction(lambda row, column: 1 / (1 + row + column) + (row == column), (ORDER, ORDER))
    outcomes = {}
    for device in ("hip:gpu", "opencl:cpu"):
        for name, case in CASES.items():
            result = dpnp.asnumpy(case(dpnp, dpnp.asarray(matrix, device=device)))
            outcomes[f"{name} on {device}"] = numpy.allclose(result, case(numpy, matrix), rtol=1e-9)
    # dpnp draws most distributions on its default device, which is the GPU.
    for name in DISTRIBUTIONS:
        # dpnp's Pareto distribution starts at 1, as its own tests require, and NumPy's at 0.
        expected = quartiles(numpy, name) + (name == "pareto")
        slack = 0.15 * numpy.ptp(expected) + (1 if numpy.all(expected % 1 == 0) else 0)
        outcomes[f"random.{name}"] = numpy.allclose(quartiles(dpnp, name), expected, atol=slack)
    for name, is_right in outcomes.items():
        print(f"{name}: {'right' if is_right else 'WRONG'}")
    return int(not all(outcomes.values()))


if __name__ == "__main__":
    sys.exit(main())
