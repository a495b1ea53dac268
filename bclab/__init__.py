"""Five published breast-cancer classifiers, rebuilt for research and teaching, not diagnosis."""

import lazy_loader

__version__ = "0.2.0"

# The names in __init__.pyi, which editors read too. Each is imported on first use, so that
# `import bclab` does not wait for numba and scikit-learn.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
