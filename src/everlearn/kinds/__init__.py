"""The kinds of input. A new one is a file here, and a line below."""

from .kind import Kind
from .pictures import Pictures
from .tables import Tables
from .texts import Texts
from .vectors import Vectors

PICTURES = Pictures()
TABLES = Tables()
TEXTS = Texts()
VECTORS = Vectors()

# By the name that an encoder's spec has for them.
KINDS: dict[str, Kind] = {kind.name: kind for kind in (PICTURES, TABLES, TEXTS, VECTORS)}

__all__ = ["KINDS", "PICTURES", "TABLES", "TEXTS", "VECTORS", "Kind"]
