"""What a comparison shows, in sentences."""

from bayes_seqcat.inference.comparison import Comparison
from bayes_seqcat.report.wording import listed, number


def verdict(comparison: Comparison) -> list[str]:
    """Say which model LOO prefers, and whether BIC agrees."""
    table = comparison.table
    failed = list(table.index[~table["trusted"]])
    if comparison.preferred is None:
        return ["No fit passed its checks, so no model is preferred."]
    aside = [f"{listed(failed, quote=True)} failed the checks and took no part."] if failed else []
    if len(table) - len(failed) == 1:
        return [f"“{comparison.preferred}” has no other model to be compared with.", *aside]
    return [_by_loo(comparison), *_by_bic(comparison), *aside]


def _by_loo(comparison: Comparison) -> str:
    table = comparison.table[comparison.table["trusted"]]
    best, preferred = comparison.best, comparison.preferred
    other = table.drop(index=best)["elpd"].idxmax() if best == preferred else preferred
    gap, se = -table["elpd_diff"][other], table["se_diff"][other]
    distance = f"{number(gap, 1)} elpd (SE {number(se, 1)})"
    if best != preferred:
        return (
            f"LOO prefers “{preferred}”: it is simpler than “{best}”, and within one standard error"
            f" of it, {distance} behind."
        )
    doubt = ", which is too little to be sure" * (other in comparison.level_with_best)
    return f"LOO prefers “{best}”: it leads “{other}” by {distance}{doubt}."


def _by_bic(comparison: Comparison) -> list[str]:
    lowest, table = comparison.by_bic, comparison.table
    if not lowest:
        return []
    name, n = "BIC", f"N = {table['n'].iloc[0]:,}"
    if len(lowest) > 1:
        among = "which includes" if comparison.preferred in lowest else "and so disagrees with"
        sentences = [
            f"{name} ({n}) has a near tie between {listed(lowest, quote=True)}, {among} LOO's"
            " choice."
        ]
    elif lowest[0] == comparison.preferred:
        sentences = [f"{name} ({n}) agrees."]
    else:
        sentences = [f"{name} ({n}) disagrees: it prefers “{lowest[0]}”."]
    if lacking := list(table.index[table["trusted"] & table["bic"].isna()]):
        sentences.append(
            f"That leaves out {listed(lacking, quote=True)}, for which there is no BIC."
        )
    other = comparison.by_bic_participants
    if other and other[0] != lowest[0]:
        sentences.append(
            f"With N as the number of participants, the lowest BIC is that of “{other[0]}”."
        )
    return sentences
