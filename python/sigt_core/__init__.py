"""SIGT: find out how good an image-clustering algorithm really is.

The stub beside this file lists the public names.
"""

from sigt_core.support.lazy import names_from_stub

__getattr__, __dir__ = names_from_stub(globals())
