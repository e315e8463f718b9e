"""Direct kernel regression. It shares no code with any theory.

What makes it fast:

- One Cholesky factor serves all nested sizes, and small solves are vectorised over trials.
- A linear kernel with D > N_dim is solved in the primal form, which is linear in D.
- The synthetic task's kernel is a table of N_dim + 1 values, at any depth.
- A pool's kernel is kept if it fits and will be used enough; otherwise it is computed in tiles.
- The test point is averaged exactly where that is cheap, and is sampled elsewhere.
- The networks of a scan share their points and overlaps.
"""
