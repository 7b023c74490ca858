"""One reader for images, one for label maps, and one writer."""
