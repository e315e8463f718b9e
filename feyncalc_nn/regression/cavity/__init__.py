"""The cavity theory of learning curves, which results list under the key "resummed"."""
