"""Our scikit-learn classifiers."""
