"""Bags as a folder that `datasets.load_dataset` opens, on disk or on the Hub."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from ..data_scripts import bag_statistics, write_bags
from ..data_scripts.files import check_new_folder, write_text
from ..data_scripts.loading import as_dataset
from ..modeling import InputError
from ..modeling.records import Bag
from .cards import CARD, dataset_card


def export_dataset(splits: Mapping[str, Iterable[Bag]], folder: str | os.PathLike) -> None:
    """A Parquet file per split, and a card that lists them."""
    check_new_folder(folder := Path(folder).expanduser())
    if not splits or not all(map(str.isidentifier, splits)):
        raise InputError(f"a data set needs splits with names such as train and test, not {list(splits)}")
    checked = {split: as_dataset(bags) for split, bags in splits.items()}
    files = {split: f"data/{split}.parquet" for split in splits}
    for split, bags in checked.items():
        write_bags(bags, folder / files[split])
    card = dataset_card(folder.resolve().name, files, {split: bag_statistics(bags) for split, bags in checked.items()})
    write_text(folder / CARD, card)
