"""Tree ensembles as data, run by XGBoost whichever library grew them."""
