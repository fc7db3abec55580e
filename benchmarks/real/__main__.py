"""The default recipe's errors on manifests of good pairs, beside those of pHash, cosine dedup and cleanvision.

Whether a drop, a merge or a new caption is right takes a look: every one is on a contact sheet under --out.
"""

import argparse
from collections.abc import Sequence

from benchmarks.real.figures import Figure, good_pairs, look_alikes
from benchmarks.real.new_captions import new_captions
from benchmarks.real.others import TOOLS
from benchmarks.real.sets import add_set_arguments, read_set


def table(figures: Sequence[Figure]) -> str:
    rows = [["", "target", "pairsieve", *TOOLS], ["---"] * (3 + len(TOOLS))]
    for figure in figures:
        others = [_share(figure.others[tool]) if tool in figure.others else "" for tool in TOOLS]
        rows.append([figure.what, figure.target, _share(figure.ours), *others])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _share(cases: Sequence[bool]) -> str:
    return f"{sum(cases) / len(cases):.1%} ({sum(cases)} of {len(cases)})" if len(cases) else "none to judge"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.real", description=__doc__)
    add_set_arguments(parser)
    parser.add_argument("--lookalikes", type=int, default=400, help="pairs to make from the images (default: 400)")
    parser.add_argument("--captions", type=int, default=40, help="images of each set to caption anew (default: 40)")
    parser.add_argument("--set", action="append", default=[], metavar="STAGE.OPTION=VALUE")
    args = parser.parse_args()
    out, sets = args.out.resolve(), {}
    for manifest in args.manifests:
        rows = read_set(manifest, args.half)
        if len({row["caption"] for row in rows}) < 2 or rows[0]["set"] in sets:
            parser.error(f"{manifest} needs two different captions, and a name or folder that no other manifest has.")
        sets[rows[0]["set"]] = rows
    figures = list(good_pairs(sets, out, args.set))
    if args.lookalikes:
        figures += look_alikes(sets, args.lookalikes, out / "lookalikes", args.set)
    if args.captions:
        figures += new_captions(sets, args.captions, out / "captions", args.set)
    print(table(figures))


if __name__ == "__main__":
    main()
