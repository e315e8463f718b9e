"""Plain records of derivations, curves and checks; saving and loading."""
