"""The names and the codes of well-known places, which a short name or an abbreviation is not taken for."""

from .english import COUNTRIES, PLACE_WORDS, word_set

# Countries and states, beside the commonest ones, whose name is one word. Many are also names of people.
_LANDS = word_set("""
    afghanistan albania algeria andorra angola armenia azerbaijan bahamas bahrain bangladesh barbados belarus belize
    benin bhutan bolivia bosnia botswana brunei bulgaria burma burundi cambodia cameroon chad comoros congo croatia
    cyprus czechia djibouti dominica ecuador eritrea estonia eswatini ethiopia fiji gabon gambia georgia ghana grenada
    guatemala guinea guyana haiti holland honduras iceland jamaica jordan kazakhstan kiribati kosovo kuwait kyrgyzstan
    laos latvia lebanon lesotho liberia libya liechtenstein lithuania luxembourg macedonia madagascar malawi maldives
    mali malta mauritania mauritius micronesia moldova monaco mongolia montenegro morocco mozambique myanmar namibia
    nauru nepal nicaragua niger oman palau palestine panama paraguay rwanda samoa senegal serbia seychelles slovakia
    slovenia somalia sudan suriname syria tajikistan tanzania togo tonga trinidad tunisia turkmenistan tuvalu uganda
    uruguay uzbekistan vanuatu venezuela yemen zambia zimbabwe
    alabama alaska alberta arizona arkansas carolina colorado connecticut dakota delaware hawaii idaho illinois indiana
    iowa kansas kentucky louisiana maine maryland massachusetts michigan minnesota mississippi missouri montana nebraska
    nevada ohio oklahoma ontario oregon pennsylvania quebec queensland tennessee utah vermont virginia washington
    wisconsin wyoming
""")
_PLACES = PLACE_WORDS | _LANDS | {"united states", "united states of america", "united kingdom"}
_REGIONS = COUNTRIES | _LANDS

COUNTRY_CODES = word_set("UK US USA UAE")
# Those, and what addresses have for the states and provinces of the United States, Canada and Australia.
REGION_CODES = COUNTRY_CODES | word_set("""
    AK AL AR AZ CA CO CT DC DE FL GA HI IA ID IL IN KS KY LA MA MD ME MI MN MO MS MT NC ND NE NH NJ NM NV NY OH OK OR PA
    PR RI SC SD TN TX UT VA VT WA WI WV WY AB BC MB NB NL NS NT ON PE QC SK ACT NSW QLD SA TAS VIC
""")


def is_known_place(words: tuple[str, ...]) -> bool:
    """Whether a name, in small letters, is that of a well-known place or of its people."""
    return " ".join(words) in _PLACES


def is_region(word: str) -> bool:
    """Whether a word, as it is written, could end an address, as "France" and "TX" do."""
    return word in REGION_CODES or (word.istitle() and word.lower() in _REGIONS)
