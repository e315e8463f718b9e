"""The cavity theory of learning curves. Users know it by the key and argument "resummed"."""
