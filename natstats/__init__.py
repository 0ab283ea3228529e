"""Natural image statistics: two papers, implemented and checked."""
