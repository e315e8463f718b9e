"""Where the lines and marks of a diagram go, for any program that draws them."""
