"""The English words that the linking steps go by, in small letters, and a test of whether a text is English."""

import re
from enum import Enum
from functools import lru_cache


class Gender(Enum):
    """Which pronouns refer to a person."""

    FEMALE = "she"
    MALE = "he"


def word_set(words: str) -> frozenset[str]:
    """The words of a list that is written with spaces."""
    return frozenset(words.split())


def _by_gender(female: str, male: str) -> dict[str, Gender]:
    return dict.fromkeys(female.split(), Gender.FEMALE) | dict.fromkeys(male.split(), Gender.MALE)


ARTICLES = word_set("the a an")
PREPOSITIONS = word_set("""
    about above across after against along alongside amid among around as at before behind below beside besides between
    beyond by despite during except following for from in including inside into like near of on onto outside over
    since through throughout to toward towards under unlike until upon via with within without
""")
CONJUNCTIONS = word_set("although and because but if nor once or so than though unless when whereas while whilst yet")
# Words that have a capital only because they open a sentence, and so are no part of a name that follows.
OPENERS = ARTICLES | PREPOSITIONS | CONJUNCTIONS
OPENERS |= word_set("""
    according additionally afterwards again all also another any are both born can consequently could currently did do
    does each earlier even eventually every finally first furthermore had has have he hence her here his how however i
    indeed initially instead is it its last later many meanwhile more moreover most much my neither nevertheless next no
    nonetheless not now one only originally other our perhaps previously recently several she should similarly some
    soon still subsequently such that their then there thereafter therefore these they this those three thus today
    together tomorrow two ultimately was we were what where whether which who why would yesterday you your
""")
MONTHS = word_set("january february march april may june july august september october november december")
WEEKDAYS = word_set("monday tuesday wednesday thursday friday saturday sunday")
# Verbs that do not end in -ed, and adverbs that stand before a verb.
VERBS = word_set("""
    is was has had does did will would can could may might must should also later then now still never once first soon
    itself became becomes began begins bought brought built came chose contains continues covers drew employs fell felt
    fought found gave got grew held holds includes keeps kept knew lay led left lies lives lost made makes meets met
    offers operates owns paid plays produces put ran remains rose runs said sat saw says sells sent serves set sits sold
    spent spoke stands stood takes taught thought told took went won works writes wrote
""")

GENDERED_TITLES = _by_gender(
    female="mrs ms miss madam madame mme lady dame queen princess duchess countess baroness empress sister",
    male="mr mister monsieur sir lord king prince duke count baron emperor pope father brother",
)
TITLES = frozenset(GENDERED_TITLES) | word_set("""
    admiral ambassador archbishop bishop capt captain cardinal ceo chairman chancellor chief coach col colonel commander
    congressman director doctor dr gen general gov governor judge justice lieutenant lt major mayor minister officer
    premier president prime prof professor rep representative rev reverend secretary sen senator sergeant sgt vice
""")
# After any other title, a full stop ends the sentence.
_SHORTENED_TITLES = word_set("capt col dr gen gov lt mme mr mrs ms prof rep rev sen sgt")
GENDERED_NOUNS = _by_gender(
    female="""woman girl mother daughter wife sister aunt niece grandmother granddaughter stepmother widow bride
        girlfriend queen princess actress lady""",
    male="""man boy father son husband brother uncle nephew grandfather grandson stepfather boyfriend king prince
        emperor""",
)
ROLES = word_set("""
    actor adviser advisor architect assistant author baby boss captain chairman child coach colleague composer cousin
    deputy director doctor editor employee engineer founder friend governor judge lawyer leader manager mayor mentor
    minister neighbor neighbour nurse officer owner painter partner patient person player poet predecessor president
    producer professor pupil researcher rival secretary singer spokesperson student successor teacher victim writer
""")
# Common given names that nearly always go with one pronoun.
GIVEN_NAMES = _by_gender(
    female="""ada agnes alexandra alice amanda amelia amy ana angela ann anna anne annie barbara beatrice betty carmen
        carol caroline catherine charlotte christina christine claire clara claudia deborah diana diane dorothy edith
        eleanor elena elisabeth elizabeth ella ellen emily emma esther eva eve fatima florence frances grace greta
        hannah harriet helen helena hillary ingrid irene irène isabel isabella jane janet jennifer jessica joan johanna
        josephine judith julia julie karen kate katherine laura linda lisa louise lucy margaret maria marie martha mary
        melissa michelle monica nancy natalia natalie nicole nina olga olivia patricia paula priya rachel rebecca rosa
        rosalind rose ruth sandra sara sarah sharon sofia sophia sophie stephanie susan sylvia teresa theresa ursula
        vera victoria virginia""",
    male="""abraham adam adolf ahmed alan albert alberto alexander alfred andrew anthony anton antonio arthur barack ben
        benjamin bernard bill bob brian bruce carl carlos charles christian christopher daniel david dennis donald
        douglas edmund edward edwin eric ernest ernst eugene francesco francis francisco frank franz françois fred
        frederick friedrich gary georg george giovanni giuseppe gordon hans harold harry heinrich henri henry herbert
        howard hugh ian isaac ivan jack jacob jacques james jason jeff jim joe johann john jonathan jorge jose josef
        joseph josé juan karl keith kenneth kevin lawrence leo louis ludwig luis manuel marco mario mark martin matthew
        michael miguel mike mohammed muhammad nicholas nikolai oliver otto patrick paul pedro peter philip pierre ralph
        raymond richard robert roger ronald samuel scott sergei simon stephen steve steven theodore thomas tim timothy
        tom tony victor vincent vladimir walter wilhelm william winston wolfgang""",
)

WORDS_THAT_ARE_NAMES = word_set("""
    apple art best bill black blue brown bush cook cross field fish ford frank free gold good grace grant gray green
    grey hill hope hunt land law light little long love low mark page power price red rice rich rock rose sharp shell
    short silver small snow spring stone strong summer sun swift target total ward white will winter wood young
""")

# What follows a company's own name. The legal forms are those of many countries.
LEGAL_FORMS = word_set("""
    ab ag asa bv co company corp corporation gmbh inc incorporated kg limited llc llp lp ltd nv oy plc pty sa sarl se
    spa srl
""")
BUSINESS_WORDS = LEGAL_FORMS | word_set("""
    & aerospace aircraft airlines airways associates bank biosciences brewery brewing brothers capital chemicals
    communications computer computers consulting dynamics electric electronics energy engineering enterprises foods
    foundry group holding holdings industries instruments insurance international laboratories labs logistics
    manufacturing mills mining motor motors networks partners petroleum pharma pharmaceuticals press publishing records
    robotics semiconductor shipping software solutions sons steel systems technologies technology textiles trading
    ventures works
""")
# Words that show a name not to be a person's.
THING_WORDS = BUSINESS_WORDS | word_set("""
    abbey academy act agency air airport album alliance area army assembly association authority avenue award awards
    band basin battle bay beach board books bridge building bureau canal cape castle cathedral center centre
    championship championships channel chapel church city club coast college commission committee conference congress
    council county court creek cup day department disease district division dynasty empire entertainment falls fc
    federation festival film films force forces forest fort foundation front fund gallery games garden gardens
    government gulf hall harbor harbour highway hills hospital hotel house institute island islands isles journal
    kingdom lake league library line magazine market medal media ministry mount mountain mountains movement municipality
    museum music navy network news ocean office olympics orchestra order organisation organization palace parish park
    parliament party peninsula pictures port prize program programme project province radio railroad railway range
    regiment region republic revolution river road school sea senate series service services show society
    square stadium state states station store street studio studios syndrome team television temple territory theater
    theatre times tour tower town township treaty trust union university valley village war
    ancient central east eastern federal first global golden grand great greater high holy imperial las los lower middle
    national new north northern of old royal saint san santa second south southern st standard the third united
    universal upper west western world
""")
COUNTRIES = word_set("""
    africa america argentina asia australia austria belgium brazil britain california canada chile china colombia cuba
    denmark egypt england europe finland florida france germany greece hungary india indonesia iran iraq ireland israel
    italy japan kenya korea malaysia mexico netherlands nigeria norway pakistan peru philippines poland portugal qatar
    romania russia scotland singapore spain sweden switzerland taiwan texas thailand turkey uk ukraine us usa vietnam
    wales
""")
NATIONALITIES = word_set("""
    african american arab asian australian austrian belgian brazilian british canadian catholic chinese czech danish
    deutsche dutch egyptian english european finnish french german greek hungarian indian iranian irish israeli italian
    japanese jewish korean latin mexican muslim norwegian persian polish portuguese roman russian scottish soviet
    spanish swedish swiss turkish ukrainian welsh
""")
# Alone, these mean the place or the people, whatever longer name they are part of.
PLACE_WORDS = COUNTRIES | NATIONALITIES
PLACE_WORDS |= word_set("""
    amsterdam atlantic beijing berlin boston cambridge chicago dublin london madrid manchester moscow munich oxford
    pacific paris rome shanghai sydney tokyo toronto vienna warsaw york zurich
""")

_COMMON_WORDS = word_set("the and of to is was with for that by from at it he she his her has had were are which")
_FOREIGN_WORDS = word_set("""
    der die das und ist nicht mit von den dem ein eine im wurde sie er auf für zu sich le la les et est une des dans du
    il elle au el los las y en que por con una del fue es di che è della nel em não uma foi het een van werd zij hij
    och att är på og av af til som się jest w z ve bir yang dan
""")
_SAMPLE = 400  # characters
_PLACE_CUE = re.compile(
    r"\b(?:[Ii]n|[Nn]ear|(?:born|died|based|located) at|(?:city|town|village|state|port|north|south|east|west) of"
    r"|(?:moved|went|returned|travell?ed|flew|sailed|fled|emigrated|came|trip|visit|back) (?:to|from))\s+$"
)
_NEXT_WORD = re.compile(r"\s*(\w+|\S|$)")


def is_english(text: str, start: int, end: int) -> bool:
    """Whether a stretch starts with no more of the commonest words of other languages than of English.

    >>> [is_english(text, 0, len(text)) for text in ("Ann left. She won.", "Ann kam mit dem Zug her.")]
    [True, False]
    """
    words = text[start : min(end, start + _SAMPLE)].lower().split()
    return len(_COMMON_WORDS.intersection(words)) >= len(_FOREIGN_WORDS.intersection(words))


def previous_word(text: str, start: int) -> str:
    """The word before `start` in small letters, or "" if there is a mark between them."""
    if not start or not text[start - 1].isspace():
        return ""
    words = text[max(start - 24, 0) : start].rsplit(None, 1)
    return _plain_word(words[-1]) if words else ""


@lru_cache(maxsize=2**14)
def _plain_word(written: str) -> str:
    word = written.rpartition("\0")[2].lstrip("(\"'“").lower()
    if word.removesuffix(".") in _SHORTENED_TITLES:
        return word.removesuffix(".")
    return word if word.isalnum() else ""


def next_word(text: str, end: int) -> str:
    """The word or the mark after `end`, as it is written, or "" at the end of the text."""
    match = _NEXT_WORD.match(text, end)
    return match[1] if match else ""


def follows_place_cue(text: str, start: int) -> bool:
    """Whether the words before `start` announce a place, as "born in" does."""
    if previous_word(text, start) not in ("in", "near", "at", "of", "to", "from"):  # far quicker than the pattern
        return False
    return _PLACE_CUE.search(text, max(start - 20, 0), start) is not None


def is_verb(word: str) -> bool:
    """Whether a word looks like the start of what is said of a subject."""
    return word in VERBS or (word.islower() and word.endswith(("ed", "ly")) and word != "family")


def ends_noun_phrase(text: str, end: int) -> bool:
    """Whether no noun seems to follow `end`: true in "the city grew", and false in "the city council"."""
    word = next_word(text, end)
    if not word.isalnum():
        return word != "-"
    return word in PREPOSITIONS or word in CONJUNCTIONS or word in ARTICLES or is_verb(word)
