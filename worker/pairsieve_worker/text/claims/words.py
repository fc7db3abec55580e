"""The English words that the checks of a new caption know."""

import gzip
from functools import cache
from importlib.resources import files


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


ARTICLES = _words("a an the")
DETERMINERS = ARTICLES | _words("his her its their some several many various another other each this these those no")
PREPOSITIONS = _words(
    "about above across against along alongside amid among around at atop behind below beneath beside between by "
    "down during for from in inside into like near next of on onto outside over through to toward towards under "
    "underneath with within without"
)
CONJUNCTIONS = _words("and or but while as that which who whose where when such possibly probably perhaps likely")
AUXILIARIES = _words("is are was were has have had can be been being appears appear seems seem")
FUNCTION_WORDS = DETERMINERS | PREPOSITIONS | CONJUNCTIONS | AUXILIARIES | _words("it them he she they there also")
# A phrase cannot end in one of these: "in front", "with a picture", "is looking".
INCOMPLETE = _words(
    "front top middle center centre side edge end bottom corner back shape form style variety bunch group pair "
    "couple set series collection piece picture image photo view part lot row pile stack number word words letter "
    "letters labeled labelled name title heading one character made shown seen known looking looks "
    "facing pointing out up close ready full not"
)
NOUNS_IN_ING = _words(
    "building painting drawing ceiling clothing wedding evening morning lighting lightning railing setting writing "
    "string spring ring king wing swing thing something frosting icing dining living parking bedding dressing"
)

_COUNTS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen "
    "eighteen nineteen twenty"
)
DIGITS = {word: str(number) for number, word in enumerate(_COUNTS.split())}
# "One" is left out: "in one hand" counts nothing.
NUMBERS = _words(f"{_COUNTS} thirty forty fifty sixty seventy eighty ninety hundred thousand million dozen") - {"one"}

# Written with a capital or a digit, and yet neither a name nor a number.
GENERIC = _words("tv tvs suv suvs dvd dvds cd cds led lcd usb atm atv rv pc dj 2d 3d")
# SCOWL has these only with a capital, or not at all.
_UNLISTED = _words(
    "frisbee frisbees decker infographic infographics flatscreen bowtie cafe flatbread panini pixelated chibi kawaii "
    "onesie selfies colorway mockup dropdown lightsaber steampunk cyberpunk hijab tshirt wearable monochromatic"
)
# SCOWL has these in lower case, for a rare meaning. In a caption they are nearly always names.
_MOSTLY_NAMES = _words(
    "amazon batman berlin brazil charlie chile coke colorado dutch ford geneva google hamburg harry henry homer "
    "intel jane japan jimmy john louis maria martin mecca mickey morocco napoleon oxford panama peter shanghai smith "
    "sonic superman tesla titanic tony victoria wales yahoo york"
)
# Without its first word, each would be another thing.
TERMS_WITH_A_NAME = (
    "teddy bear|guinea pig|ferris wheel|french (?:fries|toast|horn|press|doors?)|brussels sprout|venus fly ?trap|"
    "german shepherd|komodo dragon|bunsen burner|swiss army knife|chinese lantern|christmas (?:tree|light|stocking)"
)
TOY_BRANDS = _words("lego duplo playmobil funko barbie")
NAMES_OF_COMMON_WORDS = (
    "big ben|eiffel tower|golden gate|grand canyon|hello kitty|iron man|red bull|spider.man|star trek|"
    "star wars|statue of liberty|times square|united kingdom|united states|wonder woman"
)


def is_common(word: str) -> bool:
    """Whether `word`, in lower case, is an English word other than a name."""
    return word in _common_words()


@cache
def _common_words() -> frozenset[str]:
    listed = gzip.decompress((files(__package__) / "common_words.txt.gz").read_bytes()).decode()
    return (_words(listed) | GENERIC | _UNLISTED) - _MOSTLY_NAMES
