"""The helpers that exported code calls. They are copied into it as text, so they use nothing else of this package.

``on_numpy``, ``on_torch`` and ``on_jax`` define the same names; the other modules are written once on top of those.
"""
