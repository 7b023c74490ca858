"""The native steps that plugins are built from. Each is threaded and releases the GIL.

Labels count from 0 here, as they index centres. Centres are K x bands.
"""

from sigt_core.support.lazy import names_from_stub

__getattr__, __dir__ = names_from_stub(globals())
