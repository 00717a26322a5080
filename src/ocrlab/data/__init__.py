"""Sources, label files, images and the generator."""
