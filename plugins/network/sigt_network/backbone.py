"""A pretrained network, which turns a picture into a vector for each of its patches."""

import inspect
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache

import numpy as np
import torch
import transformers
from numpy.typing import NDArray

import sigt_core as sigt

# That of a convolutional network's last layer.
_STRIDE = 32
_LOADING = threading.Lock()


class Backbone:
    def __init__(self, name: str, device: str | None, *, download: bool) -> None:
        source = {"local_files_only": not download, "trust_remote_code": False}
        # Other formats of weights are pickles, which can run code. So can a kernel for attention,
        # which a network's settings may name for download.
        safe = {"use_safetensors": True, "attn_implementation": None}
        with _quietly(bars=download):
            model, loaded = transformers.AutoModel.from_pretrained(
                name, dtype=torch.float32, output_loading_info=True, **safe, **source
            )
        # They would be random. The pooler comes after the patches' vectors.
        if missing := sorted(key for key in loaded["missing_keys"] if "pooler" not in key):
            raise sigt.OptionError(f"{name} lacks weights, such as {missing[0]}; name another")
        model = getattr(model, "vision_model", model)
        arguments = inspect.signature(model.forward).parameters
        if "pixel_values" not in arguments:
            raise sigt.OptionError(f"{name} takes no pictures; name a vision model")
        settings, _ = transformers.ImageProcessingMixin.get_image_processor_dict(name, **source)
        self._mean = np.array(settings.get("image_mean", 0), np.float32)
        self._sd = np.array(settings.get("image_std", 1), np.float32)
        self._options = dict.fromkeys({"interpolate_pos_encoding"} & arguments.keys(), True)
        self._name = name
        self.patch: int = getattr(model.config, "patch_size", _STRIDE)
        try:
            self._device = torch.device(device) if device else _best_device()
            self._model = model.eval().to(self._device)
        except (RuntimeError, AssertionError) as error:
            raise sigt.OptionError(f"device={device}: {error}; try device=cpu") from None

    def tokens(self, picture: NDArray[np.float32]) -> NDArray[np.float32]:
        """From RGB in 0..1, of whole patches: rows x columns of patches x a vector of length 1."""
        rows, columns = (side // self.patch for side in picture.shape[:2])
        batch = torch.from_numpy((picture - self._mean) / self._sd).permute(2, 0, 1)[None]
        with torch.inference_mode():
            output = self._model(pixel_values=batch.to(self._device), **self._options)
            state = output.last_hidden_state[0]
            # A transformer's class and register tokens come before those of the patches.
            state = state[-rows * columns :] if state.ndim == 2 else state.flatten(1).T
            if len(state) != rows * columns:
                raise sigt.OptionError(
                    f"{self._name} gives no vector for each patch; name a plain ViT or a ResNet"
                )
            state = torch.nn.functional.normalize(state, dim=1).cpu()
        return np.asarray(state.reshape(rows, columns, -1).numpy())


def _best_device() -> torch.device:
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


def load(name: str, device: str | None, *, may_download: bool) -> Backbone:
    """The hub is asked only for a network that is not on this machine."""
    with _LOADING:
        try:
            try:
                return _local(name, device)
            except OSError:
                if not may_download:
                    raise sigt.OptionError(
                        f"the model needs the network {name!r}, and a model starts no download; "
                        "if you trust the name, fetch it with `hf download NAME`"
                    ) from None
            Backbone(name, "cpu", download=True)
            return _local(name, device)
        except sigt.SigtError:
            raise
        except (OSError, ValueError, ImportError) as error:
            cause = str(error).strip().splitlines()[0]
            raise sigt.OptionError(
                f"the network {name!r} did not load ({cause}); give the name of a model with "
                "safetensors weights on huggingface.co, or a folder that holds one"
            ) from None


@lru_cache(maxsize=2)
def _local(name: str, device: str | None) -> Backbone:
    return Backbone(name, device, download=False)


@contextmanager
def _quietly(*, bars: bool) -> Iterator[None]:
    """Loading draws a bar, and lists the weights of a classifier's head as unused."""
    logging = transformers.logging
    level, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    if not bars:
        logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(level)
        if had_bars:
            logging.enable_progress_bar()
