"""How well the warnings of `lint` tell trl's stock chat templates from its copies for training."""

import tempfile
from collections import Counter
from pathlib import Path

from support.trl_models import stand_in, templates
from tokconform.lint import lint
from tokconform.vocabularies import Spec, open_vocabulary

SUFFIX = "_training"
MASK = "assistant-mask-empty"


def main():
    kinds = {}
    with tempfile.TemporaryDirectory() as root:
        for name, text in templates().items():
            report = lint(open_vocabulary(Spec(str(stand_in(Path(root, name), name, text)))))
            kinds[name] = {problem.kind for problem in report.problems}
            print(f"{name:40}{report.status}  {' '.join(sorted(kinds[name]))}")
    stock = [name for name in kinds if name + SUFFIX in kinds]
    before = Counter(kind for name in stock for kind in kinds[name])
    after = Counter(kind for name in stock for kind in kinds[name + SUFFIX])
    print(f"\n{len(kinds)} templates, with {len(stock)} pairs\n{'':30}stock  for training")
    for kind in sorted(before | after):
        print(f"{kind:30}{before[kind]:5}{after[kind]:5}")
    for title, left_out in (("all warnings", set()), ("all but the mask", {MASK})):
        pairs = [(kinds[name] - left_out, kinds[name + SUFFIX] - left_out) for name in stock]
        fewer, more = sum(len(a) > len(b) for a, b in pairs), sum(len(a) < len(b) for a, b in pairs)
        print(f"By {title}, the copy has fewer in {fewer} pairs, and more in {more}.")


if __name__ == "__main__":
    main()
