"""Independent checks of a closed form."""
