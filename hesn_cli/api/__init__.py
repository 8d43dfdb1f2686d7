"""The Python calls. The commands are thin layers over them."""
