"""The helpers that exported code calls. They are copied into it as text, so they use nothing else of this package.

The shared modules are written once, on top of ``primitives``. ``on_numpy``, ``on_torch`` and ``on_jax`` each replace
the names that their backend needs in another form.
"""
