"""Students that learn a sampled teacher. They share no code with any theory."""
