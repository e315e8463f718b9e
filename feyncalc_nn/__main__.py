"""``python -m feyncalc_nn`` runs the command line."""

from feyncalc_nn.cli.app import main

if __name__ == "__main__":
    main()
