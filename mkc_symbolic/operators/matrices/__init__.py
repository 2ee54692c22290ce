"""An operator on finitely many states, as sparse matrices. Only this folder of ``operators`` loads NumPy."""
