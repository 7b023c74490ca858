"""Segmenting real images: one, one that is larger than memory, or a folder of them."""
