"""What the native code was built from."""

from sigt_core import _native

__version__ = _native.VERSION
"""SIGT's version, as text."""
IS_DEBUG_BUILD = _native.IS_DEBUG_BUILD
