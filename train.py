"""The entry point for `accelerate launch train.py [RECIPE.yaml] [FLAGS]`. The same as `bagre train`."""

import sys

from bagre.cli import main

if __name__ == "__main__":
    main(["train", *sys.argv[1:]])
