"""Reading files and arrays, and drawing patches from them."""
