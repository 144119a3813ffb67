"""Methods: what limit follows, for which predictor, on which assumptions."""
