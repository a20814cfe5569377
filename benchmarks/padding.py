"""Passage-Att with each padding setting, over several seeds. Run it again to continue after a stop."""

import argparse
from pathlib import Path

from runs import mean_of, trained

from bagre.modeling.configuration_bagre import PASSAGE_PADDINGS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train_file")
    parser.add_argument("test_file")
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--encoder", default="google/bert_uncased_L-2_H-128_A-2")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    options = parser.parse_args()

    settings = {"train_file": options.train_file, "test_file": options.test_file, "model_name_or_path": options.encoder}
    print("padding | auc by seed | auc | training seconds")
    for padding in PASSAGE_PADDINGS:
        runs = [
            trained(
                options.output / f"{padding}-{seed}", **settings, method="passage", passage_padding=padding, seed=seed
            )
            for seed in options.seeds
        ]
        by_seed = ", ".join(f"{run['test_auc']:.3f}" for run in runs)
        print(f"{padding} | {by_seed} | {mean_of(runs, 'test_auc')} | {mean_of(runs, 'train_runtime')}", flush=True)


if __name__ == "__main__":
    main()
