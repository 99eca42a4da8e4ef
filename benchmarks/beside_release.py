"""This checkout beside an earlier release, in the same run. It needs git, and an idle machine.

python benchmarks/beside_release.py training    about 16 minutes
python benchmarks/beside_release.py speeds      about 3 minutes
"""

import argparse

from release import speeds, training, versions


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("what", choices=("training", "speeds"))
    parser.add_argument("--commit", default="c0f9f91", help="default: the first release")
    parser.add_argument("--rounds", type=int, default=7, help="for each speed")
    args = parser.parse_args()
    pair = versions.earlier(args.commit), versions.NOW
    if args.what == "training":
        training.compare(*pair)
    else:
        speeds.compare(pair, args.rounds)


if __name__ == "__main__":
    main()
