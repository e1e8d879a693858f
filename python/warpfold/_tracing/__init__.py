"""Serves calls that PyTorch or JAX traces. Neither is imported unless the caller uses it.

`trees` takes a call's arguments apart, and `recipes` stores all but their arrays as text.
`rehearsal` runs the call on arrays that have no memory, which gives its results' types and its
launches. `shapes` and `batching` have the rules for symbolic sizes and for vmap.
"""
