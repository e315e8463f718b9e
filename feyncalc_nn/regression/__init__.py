"""Kernel regression on a data set (Lindner et al. 2023): curves, scans and sample sizes."""
