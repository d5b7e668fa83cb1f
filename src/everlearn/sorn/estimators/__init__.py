"""The scikit-learn faces: they check input, and keep the labels and the settings."""
