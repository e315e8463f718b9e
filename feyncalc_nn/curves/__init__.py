"""Curves and scans: their records, files, tables and plots."""
