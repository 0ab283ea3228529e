from natstats._fast import FAST as FAST  # SHIM
from natstats._fast import Implementation as Implementation  # SHIM
from natstats._fast import load_implementation as load_implementation  # SHIM
from natstats._fast import voronoi_cell as voronoi_cell  # SHIM
from natstats._fast import nearest_edge as nearest_edge  # SHIM
from natstats._fast import nearest_binary as nearest_binary  # SHIM
from natstats._fast import to_sphere as to_sphere  # SHIM
