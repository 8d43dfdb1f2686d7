"""Results as terminal tables, JSON and files."""
