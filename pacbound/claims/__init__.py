"""The steps that all guarantees share: a log, a quantity and an estimator give a claim."""
