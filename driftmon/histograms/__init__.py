"""Histograms that merge exactly, and the kernels that count Arrow data into them."""
