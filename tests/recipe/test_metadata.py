import pytest

from pairsieve.errors import InvalidInput
from pairsieve.recipe import parse_setting, resolve


@pytest.mark.parametrize(
    ("setting", "expected"),
    [
        ("allow.licence=cc0, cc-by", {"licence": ["cc0", "cc-by"]}),
        ('allow.page.kind=["a,b", ""]', {"page.kind": ["a,b", ""]}),
        ("allow.year=[2020,2021]", {"year": ["2020", "2021"]}),
        ("refuse.licence=none", {"licence": ["none"]}),
        ("refuse.licence=null", {"licence": None}),
        ("refuse-pattern.caption=[12]", {"caption": "[12]"}),
        (r"allow_pattern.key=^\d{1,3}=$", {"key": r"^\d{1,3}=$"}),
        ("refuse_hosts=*.Bad.test,https://b.test/page", ["bad.test", "b.test"]),
        ("allow_hosts=null", None),
        ("minimums.width=none", {"width": None}),
    ],
)
def test_rules_as_they_are_typed(setting, expected):
    changes = parse_setting(f"metadata.{setting}")
    assert getattr(resolve(changes).metadata, next(iter(changes["metadata"]))) == expected


@pytest.mark.parametrize(
    ("rules", "cause"),
    [
        ({"refuse_pattern": {"caption": "(?<!a)b"}}, "no look-around"),
        ({"allow_pattern": {"caption": "(a"}}, "missing \\)"),
        ({"allow": {"licence": []}}, "no row pass"),
        ({"allow_hosts": []}, "no row pass"),
        ({"refuse_hosts": ["blocked.txt"]}, "refuse_hosts_file"),
        ({"refuse_hosts": ["lists/blocked"]}, "refuse_hosts_file"),
        ({"refuse_hosts": ["file://blocked.txt/"]}, "refuse_hosts_file"),
        ({"allow_hosts": ["cdn*.a.test"]}, "not a host"),
        ({"refuse_hosts": [f"{number}.test" for number in range(10_001)]}, "in a file"),
    ],
)
def test_a_rule_that_cannot_work_is_refused(rules, cause):
    with pytest.raises(InvalidInput, match=cause) as refusal:
        resolve({"metadata": rules})
    assert refusal.value.field.startswith(f"recipe.metadata.{next(iter(rules))}")
