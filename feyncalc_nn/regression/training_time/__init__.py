"""The theories at a finite training time, from their static forms at a complex ridge."""
