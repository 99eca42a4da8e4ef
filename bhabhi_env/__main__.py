"""`python -m bhabhi_env` is the `bhabhi` command."""

from bhabhi_env._cli import main

if __name__ == "__main__":
    raise SystemExit(main())
