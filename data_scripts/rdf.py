"""RDF: N-Triples and Turtle to plain ids, and extracted triples to RDF that keeps their scores and evidence."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import IO, Any
from urllib.parse import quote, unquote

import pyoxigraph
from pyoxigraph import BlankNode, Literal, NamedNode, RdfFormat

from ..modeling.errors import InputError
from .compression import allowed_size, unpacks_too_far
from .digests import digest
from .files import format_suffix, open_text, opening_lines, raw_lines
from .schema import Alias, Triple

FORMATS = {".nt": RdfFormat.N_TRIPLES, ".ttl": RdfFormat.TURTLE}
DEFAULT_PREFIX = "urn:bagre:"
VOCABULARY = "urn:bagre:vocabulary:"  # no id is written like this, since the colons in an id are escaped
_RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
TYPE = f"{_RDF}type"
# Predicates that end in these words name an entity, as those of RDFS, SKOS, FOAF and schema.org do. The best is first.
NAME_WORDS = ("prefLabel", "label", "name")
ALIAS_WORDS = ("altLabel", "alternateName")
_TERMS = {"head_id": "subject", "relation": "predicate", "tail_id": "object"}  # a row's fields, and RDF's words
_FIELDS_READ_BACK = {*_TERMS, "head", "tail", "head_type", "tail_type"}
_OPENS_TURTLE = re.compile(r"\s*@?(prefix\s+\S*:|base)\s*<", re.IGNORECASE)
_OPENS_N_TRIPLES = re.compile(r"(<[^>\s]*>|_:\S+)\s+<[^>\s]*>\s.*\.\s*(#.*)?")
_TERM = re.compile(r"""\\.|(?<!<)<[^<>]*+>|"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|#.*""")
_MAX_QUOTED_TRIPLES = 1000


def local_name(name: str) -> str:
    """The last part of a web address, which is often the name. Any other string as it is."""
    if not name.startswith(("http://", "https://")):
        return name
    return unquote(name.rstrip("/").replace("#", "/").rpartition("/")[2])


def plain_term(cell: str) -> str:
    """A cell of a SPARQL endpoint's TSV, without the brackets of an IRI or the quotes and language of a literal."""
    if cell.startswith(("<", '"')):
        with suppress(SyntaxError, StopIteration):
            return _plain(next(pyoxigraph.parse(f"<a:s> <a:p> {cell} .", RdfFormat.N_TRIPLES, lenient=True)).object)
    return cell


def _plain(term: Any) -> str:
    if type(term) is NamedNode:
        return _plain_iri(term.value)
    return term.value if type(term) is Literal else str(term)


def rdf_format(path: Path) -> RdfFormat | None:
    """The RDF format of a text file, by its name or its first statement. None if it is not RDF."""
    statements = (line for _, line in opening_lines(path) if not line.lstrip().startswith("#"))
    first = next(statements, "")[:10_000]
    if format_suffix(path) in (".ttl", ".turtle", ".n3") or _OPENS_TURTLE.match(first):
        return RdfFormat.TURTLE
    if format_suffix(path) == ".nt" or _OPENS_N_TRIPLES.fullmatch(first.strip()):
        return RdfFormat.N_TRIPLES
    if format_suffix(path) in (".rdf", ".owl", ".jsonld", ".nq", ".trig") or first.startswith("<?xml"):
        raise InputError(f"{path} is in a form that bagre does not read as a KB: export it as Turtle or N-Triples")
    return None


def _check_quoted_triples(path: Path) -> None:
    """The parser overflows the stack on deeply nested triples, and a triple about a triple is no fact to learn."""
    count = 0
    for number, line in enumerate(raw_lines(path), 1):
        if "<<" not in line:
            continue
        has_long_string = '"""' in line or "'''" in line  # it may have opened on another line
        count += (line if has_long_string else _TERM.sub(" ", line)).count("<<")
        if count > _MAX_QUOTED_TRIPLES:
            raise InputError(
                f"{path}, line {number}: over {_MAX_QUOTED_TRIPLES:,} quoted triples: export plain triples"
            )


def _parse(path: Path, syntax: RdfFormat) -> Iterator[tuple[str, str, str]]:
    """Each statement, with the predicate's IRI as it is. A node without a name is numbered, the same in every run."""
    _check_quoted_triples(path)
    bytes_left = allowed_size(path.stat().st_size)  # a prefix is written once, and stands in any number of IRIs
    blank_nodes: dict[BlankNode, str] = {}

    def name_in_turtle(term: Any) -> str:
        if type(term) is BlankNode:
            return blank_nodes.setdefault(term, f"_:b{len(blank_nodes)}")
        return _plain(term)

    name = name_in_turtle if syntax == RdfFormat.TURTLE else _plain
    try:
        with open_text(path) as file:
            for triple in pyoxigraph.parse(file, syntax, lenient=True):
                head, predicate, tail = name(triple.subject), triple.predicate.value, name(triple.object)
                bytes_left -= len(head) + len(predicate) + len(tail)
                if bytes_left < 0:
                    raise unpacks_too_far(path, "write it as N-Triples")
                yield head, predicate, tail
    except SyntaxError as error:
        problem = error.msg.partition(": ")[2] or error.msg
        number = (error.lineno or 1) - ("line jumps" in problem)  # the parser is then on the next line
        raise InputError(f"{path}, line {number}: not {syntax.name} ({problem:.200}): mend that line") from None
    except MemoryError as error:  # the parser's word for its limit on one term
        raise InputError(f"{path} holds a term that is too long ({error}): shorten it") from None


def read_rdf(path: Path, syntax: RdfFormat) -> tuple[list[Triple], list[Alias]]:
    """A file's triples, with IRIs without their brackets and literals as their text.

    What `write_rdf` said about a triple is left out. It gives back the ids that the IRIs were made from, and the
    entities' names, which are returned too.
    """
    triples = []
    relations: dict[str, str] = {}
    rows: dict[str, dict[str, str]] = defaultdict(dict)  # by the node that describes the triple
    for head, predicate, tail in _parse(path, syntax):
        if predicate.startswith(VOCABULARY):
            row = rows[head]
            if predicate[len(VOCABULARY) :] in _FIELDS_READ_BACK:
                row[predicate[len(VOCABULARY) :]] = tail
        elif tail:
            if predicate not in relations:
                relations[predicate] = _plain_iri(predicate)
            triples.append((head, relations[predicate], tail))
    if not rows:
        return triples, []
    return _without_descriptions(triples, rows), _aliases_in(rows.values())


def _plain_iri(iri: str) -> str:
    return unquote(iri.removeprefix(DEFAULT_PREFIX)) if iri.startswith(DEFAULT_PREFIX) else iri


def _without_descriptions(triples: list[Triple], rows: Mapping[str, Mapping[str, str]]) -> list[Triple]:
    fields = {_RDF + term: field for field, term in _TERMS.items()}
    ids = {}  # by IRI
    for node, predicate, iri in triples:
        if node in rows and predicate in fields:
            ids[iri] = rows[node].get(fields[predicate], iri)
    facts = (triple for triple in triples if triple[0] not in rows)
    return [(ids.get(head, head), ids.get(relation, relation), ids.get(tail, tail)) for head, relation, tail in facts]


def _aliases_in(rows: Iterable[Mapping[str, str]]) -> list[Alias]:
    aliases = []
    for row in rows:
        for role in ("head", "tail"):
            if role in row and f"{role}_id" in row:
                aliases.append((row[f"{role}_id"], row[role], row.get(f"{role}_type")))
    return aliases


def check_iri_prefix(prefix: str) -> None:
    """Refuse a prefix that does not make IRIs."""
    try:
        NamedNode(f"{prefix}a%20b")
        is_valid = prefix.endswith(tuple("/#:_-="))
    except ValueError:
        is_valid = False
    if not is_valid:
        raise InputError(f"--iri_prefix {prefix}: give an IRI that ends in / or #, such as https://example.org/kb/")


def as_iri(name: str, prefix: str = DEFAULT_PREFIX) -> NamedNode:
    """An id as an IRI: itself if it is a web address or a URN, and else one under `prefix`.

    >>> print(as_iri("http://example.org/a"), as_iri('"Bo" Lee'))
    <http://example.org/a> <urn:bagre:%22Bo%22%20Lee>
    """
    if name.startswith(("http://", "https://", "urn:")) and not name.startswith(DEFAULT_PREFIX):
        with suppress(ValueError):
            return NamedNode(name)
    return NamedNode(prefix + quote(name, safe=""))


def _statements(rows: Iterable[Mapping[str, Any]], prefix: str) -> Iterator[pyoxigraph.Triple]:
    terms = [NamedNode(_RDF + term) for term in _TERMS.values()]
    is_a, statement = NamedNode(TYPE), NamedNode(f"{_RDF}Statement")
    for row in rows:
        head, relation, tail = (as_iri(row[field], prefix) for field in _TERMS)
        yield pyoxigraph.Triple(head, relation, tail)
        # Named by all that it says, so that the scores and evidence of two runs stay apart in one store.
        node = NamedNode(f"{prefix}statement/{digest(row.values())}")
        yield pyoxigraph.Triple(node, is_a, statement)
        for term, iri in zip(terms, (head, relation, tail), strict=True):
            yield pyoxigraph.Triple(node, term, iri)
        yield from _properties(node, row)


def _properties(node: NamedNode, fields: Mapping[str, Any]) -> Iterator[pyoxigraph.Triple]:
    """A property for each field. Each record of a list becomes a node of its own, with its `rank` from 1."""
    for field, value in fields.items():
        if isinstance(value, list):
            for rank, record in enumerate(value, 1):
                part = NamedNode(f"{node.value}/{field}/{rank}")
                yield pyoxigraph.Triple(node, _predicate(field), part)
                yield from _properties(part, {"rank": rank, **record})
        elif value is not None:
            yield pyoxigraph.Triple(node, _predicate(field), Literal(value))


@cache
def _predicate(field: str) -> NamedNode:
    return NamedNode(VOCABULARY + field)


def write_rdf(rows: Iterable[Mapping[str, Any]], file: IO[bytes], syntax: RdfFormat, prefix: str | None = None) -> None:
    """Write each row as its triple, and as an `rdf:Statement` with a property for each of the row's fields."""
    prefix = prefix or DEFAULT_PREFIX
    prefixes = {"": prefix, "bagre": VOCABULARY, "rdf": _RDF}
    pyoxigraph.serialize(_statements(rows, prefix), file, syntax, prefixes=prefixes)
