"""One run: its stages, and the only code that knows the run folder and its HDF5 files."""
