"""The entry point of ``feyncalc-nn`` and of ``python -m feyncalc_nn``."""


def run() -> None:
    """Load the program and run it. Loading takes long enough for a Ctrl-C to fall within it."""
    try:
        from feyncalc_nn.cli.app import main

        main()
    except KeyboardInterrupt:
        raise SystemExit(130) from None


if __name__ == "__main__":
    run()
