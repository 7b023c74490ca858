"""SIGT: find out how good an image-clustering algorithm really is."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sigt_core import kernels as kernels
    from sigt_core._native import VERSION as __version__  # noqa: F401, N811
    from sigt_core.authoring.conformance import assert_conforms as assert_conforms
    from sigt_core.authoring.conformance import check_clusterer as check_clusterer
    from sigt_core.clustering.model import Model as Model
    from sigt_core.clustering.segment import segment as segment
    from sigt_core.clustering.segmentation import Segmentation as Segmentation
    from sigt_core.experiments.bench import bench as bench
    from sigt_core.experiments.bench import verify as verify
    from sigt_core.experiments.pairs import compare_pairs as compare_pairs
    from sigt_core.experiments.results import Results as Results
    from sigt_core.experiments.results import load_run as load_run
    from sigt_core.experiments.sweep import sweep as sweep
    from sigt_core.generation.generate import Scene as Scene
    from sigt_core.generation.generate import generate as generate
    from sigt_core.generation.spec import Spec as Spec
    from sigt_core.images.image import Image as Image
    from sigt_core.images.image import read_image as read_image
    from sigt_core.images.labels import LabelMap as LabelMap
    from sigt_core.images.labels import read_labels as read_labels
    from sigt_core.images.write import write_image as write_image
    from sigt_core.plugins.api import API_VERSION as API_VERSION
    from sigt_core.plugins.api import Distribution as Distribution
    from sigt_core.plugins.api import Fit as Fit
    from sigt_core.plugins.api import Layout as Layout
    from sigt_core.plugins.api import SpatialClusterer as SpatialClusterer
    from sigt_core.plugins.api import SpectralClusterer as SpectralClusterer
    from sigt_core.plugins.hooks import hookimpl as hookimpl
    from sigt_core.runs.summary import confidence_interval as confidence_interval
    from sigt_core.scoring.compare import compare as compare
    from sigt_core.scoring.score import Score as Score
    from sigt_core.support.errors import ClustererError as ClustererError
    from sigt_core.support.errors import DataError as DataError
    from sigt_core.support.errors import OptionError as OptionError
    from sigt_core.support.errors import OutputError as OutputError
    from sigt_core.support.errors import PluginError as PluginError
    from sigt_core.support.errors import SigtError as SigtError
    from sigt_core.support.errors import SigtWarning as SigtWarning
    from sigt_core.support.errors import SpecError as SpecError
    from sigt_core.support.threads import set_threads as set_threads
else:
    # Each name is imported on first use, so that a command pays only for what it needs.
    _MODULES = {
        "authoring.conformance": "assert_conforms check_clusterer",
        "clustering.model": "Model",
        "clustering.segment": "segment",
        "clustering.segmentation": "Segmentation",
        "experiments.bench": "bench verify",
        "experiments.pairs": "compare_pairs",
        "experiments.results": "Results load_run",
        "experiments.sweep": "sweep",
        "generation.generate": "Scene generate",
        "generation.spec": "Spec",
        "images.image": "Image read_image",
        "images.labels": "LabelMap read_labels",
        "images.write": "write_image",
        "plugins.api": "API_VERSION Distribution Fit Layout SpatialClusterer SpectralClusterer",
        "plugins.hooks": "hookimpl",
        "runs.summary": "confidence_interval",
        "scoring.compare": "compare",
        "scoring.score": "Score",
        "support.errors": "ClustererError DataError OptionError OutputError PluginError "
        "SigtError SigtWarning SpecError",
        "support.threads": "set_threads",
    }
    _HOMES = {name: module for module, names in _MODULES.items() for name in names.split()}
    __all__ = sorted([*_HOMES, "kernels"])

    def __getattr__(name: str) -> object:
        if name == "kernels":
            return import_module("sigt_core.kernels")
        if name == "__version__":
            return import_module("sigt_core._native").VERSION
        if name not in _HOMES:
            raise AttributeError(f"module 'sigt_core' has no attribute {name!r}")
        globals()[name] = getattr(import_module(f"sigt_core.{_HOMES[name]}"), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return __all__
