"""The table of methods."""

from .cil import Cil, ContrastiveLoss, MaskedLMLoss
from .configuration_bagre import PassageAttConfig
from .document import MentionPairEncoder, MentionPairHead
from .errors import InputError
from .heads_baselines import Avg, Mnre, One
from .heads_hu import Att, Bre, Ce, Ka, Seg
from .latent import Latent, NamesApartEncoder
from .method import Method
from .pair_encoder import MarkerEncoder
from .passage import PassageEncoder, PassageHead

METHODS = {
    method.name: method
    for method in (
        Method("latent", NamesApartEncoder, Latent),
        Method("document", MentionPairEncoder, MentionPairHead, settings={"entity_types": [], "reads_anaphors": False}),
        Method("bre", MarkerEncoder, Bre),
        Method("att", MarkerEncoder, Att),
        Method("ka", MarkerEncoder, Ka),
        Method("ce", MarkerEncoder, Ce),
        Method("seg", MarkerEncoder, Seg),
        Method("avg", MarkerEncoder, Avg),
        Method("one", MarkerEncoder, One),
        Method("mnre", MarkerEncoder, Mnre),
        Method("cil", MarkerEncoder, Cil, {"contrastive": ContrastiveLoss, "masked_lm": MaskedLMLoss}),
        Method("passage", PassageEncoder, PassageHead, config_class=PassageAttConfig),
    )
}


def register_method(method: Method) -> None:
    """Add a method from outside bagre. A program must do this before it trains or loads a model of that method."""
    earlier = METHODS.get(method.name)
    if earlier and earlier.head.__module__ != method.head.__module__:
        raise InputError(f"there is a method {method.name!r} already: choose another name")
    METHODS[method.name] = method


def find_method(name: str) -> Method:
    """The method of this name."""
    if name not in METHODS:
        raise InputError(
            f"there is no method {name!r}: choose from {', '.join(METHODS)}, or import the file that registers it"
        )
    return METHODS[name]


def check_settings(method: Method, settings: set[str]) -> None:
    """Refuse a setting that is only for other methods."""
    for setting in sorted(settings - set(method.head.own_settings)):
        owners = [other.name for other in METHODS.values() if setting in other.head.own_settings]
        if owners:
            raise InputError(f"{setting} is for the method {' and '.join(owners)}, not for {method.name}")


def check_vectors_given(method: Method, is_given: bool) -> None:
    """Entity vectors are given to exactly those methods that use them."""
    if is_given == method.head.uses_entities:
        return
    users = [other.name for other in METHODS.values() if other.head.uses_entities]
    verb = "does not use" if is_given else "needs"
    raise InputError(
        f"the method {method.name} {verb} --entity_embeddings (entity_vectors in Python): vectors from `bagre embed`, "
        f"which are for {' and '.join(users)}"
    )
