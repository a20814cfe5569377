"""How the trainer writes checkpoints, the finished model and its card, and how it uploads them."""

import logging
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from huggingface_hub import CommitInfo, HfApi
from transformers import Trainer

from ..hub.cards import CARD, RunRecord, is_foreign, write_model_card
from ..modeling import InputError
from .arguments import BagTrainingArguments
from .checkpoints import SEAL, remove_checkpoints, seal

logger = logging.getLogger(__name__)


@contextmanager
def _explained(problem: str) -> Iterator[None]:
    """torch, safetensors, tokenizers and the HTTP client each fail in a way of their own."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{problem} ({' '.join(str(error).split()):.300})") from error


class SavingTrainer(Trainer):
    """The half of `BagTrainer` that touches the disk and the Hub."""

    args: BagTrainingArguments
    model: Any
    processing_class: Any
    train_dataset: Any
    eval_dataset: Any
    run_description: dict[str, Any]
    record: RunRecord

    def _save_checkpoint(self, model: Any, trial: Any) -> None:
        """Older checkpoints go only once the new one is whole, which the stock method does not wait for."""
        folder = Path(self._get_output_dir(trial), f"checkpoint-{self.state.global_step}")
        (folder / SEAL).unlink(missing_ok=True)
        limit, self.args.save_total_limit = self.args.save_total_limit, None
        try:
            with _explained(_unwritten(folder)):
                super()._save_checkpoint(model, trial)
        finally:
            self.args.save_total_limit = limit
        self.accelerator.wait_for_everyone()
        if self.args.should_save:
            seal(folder, self.run_description)
            if limit:
                remove_checkpoints(folder.parent, [folder, *filter(None, [self.state.best_model_checkpoint])], limit)

    def _save(self, output_dir: str | None = None, state_dict: dict | None = None) -> None:
        """Without the stock pickle of the arguments, and so that a folder with a config always holds a whole model."""
        if not self.args.should_save:  # every process gets here, and a second one would remove the first one's config
            return
        folder = Path(output_dir or str(self.args.output_dir))
        folder.mkdir(parents=True, exist_ok=True)
        with _explained(_unwritten(folder)), tempfile.TemporaryDirectory(dir=folder, prefix=".partial-") as staging:
            self._write_model(Path(staging), state_dict)
            if not self.is_in_train:
                self._write_card(Path(staging), folder)
            (folder / "config.json").unlink(missing_ok=True)
            for file in sorted(Path(staging).iterdir(), key=lambda file: file.name == "config.json"):
                os.replace(file, folder / file.name)

    def _write_model(self, folder: Path, state_dict: dict | None = None) -> None:
        self.model.save_pretrained(folder, state_dict=state_dict)
        self.processing_class.save_pretrained(folder)

    def create_model_card(self, *args: Any, **kwargs: Any) -> None:
        """`save_model` does this too."""
        if self.args.should_save:
            (folder := Path(str(self.args.output_dir))).mkdir(parents=True, exist_ok=True)
            self._write_card(folder, folder)

    def _write_card(self, folder: Path, destination: Path) -> None:
        if is_foreign(destination / CARD):
            logger.warning("%s is not bagre's, so it stays, and the model has no card", destination / CARD)
            return
        write_model_card(folder, self.model.config, self.record, self.hub_model_id)

    def init_hf_repo(self, *args: Any, **kwargs: Any) -> None:
        with _explained("the Hub repository could not be made. Check the connection, and run `hf auth login`"):
            super().init_hf_repo(*args, **kwargs)

    def push_to_hub(self, commit_message: str | None = "End of training", **options: Any) -> CommitInfo | None:  # type: ignore[override]
        """Uploads the model and its card, and nothing else that lies in `output_dir`.

        `options` are `token`, `revision` and `private`.
        """
        if not self.is_world_process_zero():
            return None
        token, revision = options.get("token") or self.args.hub_token, options.get("revision") or self.args.hub_revision
        if self.hub_model_id is None:
            self.init_hf_repo(token=token, private=options.get("private"))
        advice = f"hf upload {self.hub_model_id} {self.args.output_dir} --exclude 'checkpoint-*'"
        with tempfile.TemporaryDirectory() as name:
            self._write_model(folder := Path(name))
            self._write_card(folder, folder)
            with _explained(f"the upload failed. To try again with the saved model: {advice}"):
                return HfApi(token=token).upload_folder(
                    repo_id=str(self.hub_model_id), folder_path=folder, commit_message=commit_message, revision=revision
                )


def _unwritten(folder: Path) -> str:
    return f"{folder} could not be written. If the disk is full, make room and run the same command to continue"
