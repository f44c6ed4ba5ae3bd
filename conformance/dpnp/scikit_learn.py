"""Intel's extension for scikit-learn must agree with scikit-learn, without falling back to the host."""

import sys
from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy
from sklearnex import config_context

generator = numpy.random.default_rng(0)
CENTRES = generator.normal(scale=5, size=(3, 6))
POINTS = CENTRES[generator.integers(3, size=300)] + generator.normal(size=(300, 6))
TARGETS = POINTS @ numpy.arange(6) + generator.normal(size=300)
# Each takes the name of a package, and gives numbers that it has computed.
CASES: dict[str, Callable[[str], Any]] = {
    "KMeans": lambda package: (
        import_module(f"{package}.cluster").KMeans(3, init=POINTS[:3], n_init=1).fit(POINTS).cluster_centers_
    ),
    "PCA": lambda package: numpy.abs(import_module(f"{package}.decomposition").PCA(3).fit_transform(POINTS)),
    "LinearRegression": lambda package: (
        import_module(f"{package}.linear_model").LinearRegression().fit(POINTS, TARGETS).predict(POINTS)
    ),
}


def main() -> int:
    worst = 0.0
    for name, case in CASES.items():
        with config_context(
            target_offload="gpu", allow_fallback_to_host=False, allow_sklearn_after_onedal=False
        ):
            result = case("sklearnex")
        difference = numpy.abs(result - case("sklearn")).max()
        print(f"{name}: differs by {difference:.1e}", flush=True)
        worst = numpy.maximum(worst, difference)
    return int(not worst < 1e-8)


if __name__ == "__main__":
    sys.exit(main())
