"""The rules of each family of ops. Every file here is loaded, and has a `rules`."""
