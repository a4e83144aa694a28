"""Where the supported versions of PyAV differ."""

from typing import Any

import av

# Old cameras' tags are not UTF-8. PyAV 19 passes their bytes through by itself, and 18 has to be told to.
ANY_TEXT: dict[str, Any] = {"metadata_errors": "surrogateescape"} if av.__version__.startswith("18.") else {}
