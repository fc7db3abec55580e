"""The languages that fastText's model knows."""

from pydantic_core import PydanticCustomError

from pairsieve.recipe.options import nearest

_CODES = """
    af als am an ar arz as ast av az azb ba bar bcl be bg bh bn bo bpy br bs bxr ca cbk ce ceb ckb co cs cv cy da de
    diq dsb dty dv el eml en eo es et eu fa fi fr frr fy ga gd gl gn gom gu gv he hi hif hr hsb ht hu hy ia id ie
    ilo io is it ja jbo jv ka kk km kn ko krc ku kv kw ky la lb lez li lmo lo lrc lt lv mai mg mhr min mk ml mn mr
    mrj ms mt mwl my myv mzn nah nap nds ne new nl nn no oc or os pa pam pfl pl pms pnb ps pt qu rm ro ru rue sa sah
    sc scn sco sd sh si sk sl so sq sr su sv sw ta te tg th tk tl tr tt tyv ug uk ur uz vec vep vi vls vo wa war wuu
    xal xmf yi yo yue zh
"""
CODES = frozenset(_CODES.split())
ANY = "any"

_NAMES = """
    arabic:ar bengali:bn chinese:zh czech:cs danish:da dutch:nl english:en finnish:fi french:fr german:de greek:el
    hebrew:he hindi:hi hungarian:hu indonesian:id italian:it japanese:ja korean:ko norwegian:no persian:fa polish:pl
    portuguese:pt romanian:ro russian:ru spanish:es swedish:sv thai:th turkish:tr ukrainian:uk vietnamese:vi
    all:any cn:zh cz:cs dk:da jp:ja kr:ko nb:no ua:uk
"""
_ALIASES = dict(pair.split(":") for pair in _NAMES.split())


def language_code(given: str) -> str:
    """fastText's code for "EN", "zh-CN", "pt_BR" or "German"."""
    name = given.strip().lower().replace("_", "-").partition("-")[0]
    code = _ALIASES.get(name, name)
    if code not in CODES and code != ANY:
        raise PydanticCustomError(
            "unknown_language",
            "'{given}' is not a language that fastText knows. Use an ISO 639-1 code such as 'en' or 'zh', or 'any'. "
            "{hint}",
            {"given": given, "hint": nearest(name, sorted([*CODES, *_ALIASES]))},
        )
    return code
