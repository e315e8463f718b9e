"""From any action to its diagrams and closed forms. It knows no kernel and no paper."""
