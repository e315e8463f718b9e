"""The walk along a line: the series of a linear equation of motion, summed over what is open.

Write each random tensor as its mean plus η. The solution is then a line that starts at a monopole,
and takes propagators and vertices in turn until it reaches a source. Each entry of η on the way
either waits, at the cost of one order, or closes a cumulant with some that do. Two partial lines
with the same waiting entries have the same future, so their values are added and go on as one.
"""
