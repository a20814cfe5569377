"""The demo's page."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import gradio as gr
import pyarrow as pa

from ..annotation.tagging import DEFAULT_TAGGER
from ..data_scripts.document_formats import FORMATS_BY_ENDING
from ..inference.extraction import Extraction, why_nothing
from ..inference.triple_files import write_rows
from ..inference.triples import ROW
from ..modeling import InputError
from . import views
from .actions import MAX_CHARACTERS, Demo

_COLUMNS = ["Head", "Relation", "Tail", "Score"]
_FILE_TYPES = sorted(filter(None, FORMATS_BY_ENDING))
_MAX_FILE_SIZE = "10mb"
_MAX_WAITING = 32
_KEPT_SECONDS = 3600
_ONE_AT_A_TIME: dict[str, Any] = {"concurrency_id": "models", "api_visibility": "private"}
# Fictional, like the sample.
_PAIRS = [
    [
        "Ilse Vexmore",
        "Oskomere",
        "Ilse Vexmore once missed a train at Oskomere.\nIlse Vexmore was born in Oskomere in 1901.",
    ],
    [
        "Piran Ashgrieve",
        "Tarnglow Optics",
        "Piran Ashgrieve founded Tarnglow Optics in 1922.\nPiran Ashgrieve bought a lamp from Tarnglow Optics.",
    ],
]
_STORY = (
    "Ilse Vexmore was a surveyor. She was born in Oskomere in 1901, and graduated from Aldermarsk College. "
    "Piran Ashgrieve founded Tarnglow Optics in 1922. The company is based in Oskomere, and hired Vexmore in 1930. "
    "Ashgrieve once missed a train at Oskomere. He died in Caldiswick in 1951."
)
_NAMES = "Ilse Vexmore\nPiran Ashgrieve\nOskomere\nCaldiswick\nAldermarsk College\nTarnglow Optics"


def launch(models: Sequence[str], ner_model: str = DEFAULT_TAGGER, **server: Any) -> gr.Blocks:
    """Serve the demo. `server` goes to Gradio's `launch`."""
    demo = Demo(models, ner_model)
    with gr.Blocks(title="bagre", analytics_enabled=False, delete_cache=(_KEPT_SECONDS, _KEPT_SECONDS)) as page:
        gr.Markdown(
            "# bagre\nRelations between entities, from the text that mentions them. "
            "A score is not a fact: read the evidence."
        )
        with gr.Tab("One pair"):
            _add_pair_tab(demo)
        with gr.Tab("Documents"):
            _add_documents_tab(demo)
    fonts = ["system-ui", "sans-serif"]  # the browser's own: the default ones come from another site
    page.queue(max_size=_MAX_WAITING).launch(
        theme=gr.themes.Default(primary_hue="blue", font=fonts, font_mono=fonts),
        css=views.STYLE,
        max_file_size=_MAX_FILE_SIZE,
        share=False,
        ssr_mode=False,
        footer_links=[],
        **server,
    )
    return page


def _add_pair_tab(demo: Demo) -> None:
    with gr.Row():
        head = gr.Textbox(label="Head entity")
        tail = gr.Textbox(label="Tail entity")
    sentences = gr.Textbox(label="Sentences", info="A text that mentions both names", lines=4)
    button = gr.Button("Find relations", variant="primary")
    relations = gr.HTML(elem_id="relations")
    inputs = [head, tail, sentences]
    examples = gr.Examples(_PAIRS, inputs, example_labels=["A birthplace", "A founder"], api_visibility="private")

    def find_relations(head: str, tail: str, text: str) -> str:
        try:
            return demo.one_pair(head, tail, text)
        except InputError as error:
            return views.render_problem(error)

    for event in (button.click, examples.load_input_event.then):
        event(find_relations, inputs, relations, **_ONE_AT_A_TIME)


def _add_documents_tab(demo: Demo) -> None:
    model = gr.Radio(list(demo.scorers), value=demo.default_model, label="Model", visible=len(demo.scorers) > 1)
    with gr.Row(equal_height=True):
        text = gr.Textbox(label="Text", info=f"Up to {MAX_CHARACTERS:,} characters", lines=6, scale=2)
        names = gr.Textbox(label="Entity names", info="One a line. Without any, a tagger finds them", lines=6)
        files = gr.File(label="Or documents", file_count="multiple", file_types=_FILE_TYPES, height=190)
    button = gr.Button("Extract triples", variant="primary")
    results = _Results()
    examples = gr.Examples(
        [[_STORY, _NAMES], [_STORY, ""]],
        [text, names],
        example_labels=["A story, with its names", "The same, with the tagger"],
        api_visibility="private",
    )

    def extract_triples(model: str, text: str, files: list[str] | None, names: str) -> dict[Any, Any]:
        try:
            extraction = demo.documents(model, text, files, names)
        except (InputError, OSError) as error:
            return results.show([], views.render_problem(error))
        return results.show(extraction.triples or [], _summarise(extraction))

    for event in (button.click, examples.load_input_event.then):
        event(extract_triples, [model, text, files, names], results.components, **_ONE_AT_A_TIME)


class _Results:
    """The part of the page that shows an extraction."""

    def __init__(self) -> None:
        self.message = gr.HTML(elem_id="message")
        with gr.Column(visible=False) as self.panel, gr.Row():
            with gr.Column():
                self.table = gr.Dataframe(
                    headers=_COLUMNS,
                    label="Click a row for its evidence",
                    interactive=False,
                    wrap=True,
                    column_widths=["31%", "22%", "31%", "16%"],
                    elem_id="triples",
                )
                self.evidence = gr.HTML(elem_id="evidence")
            with gr.Column():
                self.graph = gr.HTML(elem_id="graph")
                self.download = gr.DownloadButton("Download as CSV")
        self.rows = gr.State([], time_to_live=_KEPT_SECONDS)
        self.components = [self.message, self.panel, self.table, self.evidence, self.graph, self.download, self.rows]
        self.table.select(_open_row, self.rows, self.evidence, api_visibility="private")

    def show(self, rows: list[dict[str, Any]], message: str) -> dict[Any, Any]:
        """The new value of each component."""
        return {
            self.message: message,
            self.panel: gr.Column(visible=bool(rows)),
            self.table: [[*_triple(row), round(row["score"], 3)] for row in rows],
            self.evidence: views.render_evidence(rows[0]) if rows else "",
            self.graph: views.render_graph(rows),
            self.download: self._write_csv(rows),
            self.rows: rows,
        }

    def _write_csv(self, rows: list[dict[str, Any]]) -> str | None:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "triples.csv")
            write_rows(iter([pa.Table.from_pylist(rows, ROW)]), path)
            return self.download.move_resource_to_block_cache(path)  # which Gradio empties in time


def _summarise(extraction: Extraction) -> str:
    funnel = extraction.funnel
    if not extraction.triples:
        return views.render_problem(f"No triple: {why_nothing(funnel)}.")
    return "Sentences: {sentences:,}. Mentions: {mentions:,}. New triples: {new_triples:,}.".format_map(funnel)


def _open_row(rows: list[dict[str, Any]], event: gr.SelectData) -> str:
    clicked = [str(cell) for cell in event.row_value[:3]]  # not its index: the table can be sorted
    for row in rows:
        if _triple(row) == clicked:
            return views.render_evidence(row)
    return ""


def _triple(row: dict[str, Any]) -> list[str]:
    return [row["head"], row["relation"], row["tail"]]
