"""From files to pools."""
