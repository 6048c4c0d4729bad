"""The numbers that the two papers print."""

import pandas as pd

BEESLEY = "Beesley, Jones and Shanks (2012), Consciousness and Cognition 21, 413-421"
RAIJMAKERS = "Raijmakers, Schmittmann and Visser (2014), Cognitive Psychology 69, 1-24"

SHANKS_N, JIMENEZ_N = 100, 39
# Each test on Shanks et al.'s data: its period, its contrast, and its statistic. None is "< 1".
TESTS: dict[str, tuple[str, str, str, float | None]] = {
    "Current trial": ("overall", "current", "F", 59.99),
    "Previous trial": ("overall", "previous", "F", 6.03),
    "Sequence effect": ("overall", "interaction", "F", 12.60),
    "CT − TT": ("overall", "CT - TT", "t", 8.04),
    "CC − TC": ("overall", "CC - TC", "t", None),
    "CC − CT": ("overall", "CC - CT", "t", 2.78),
    "First half: current trial": ("first half", "current", "F", 27.79),
    "First half: previous trial": ("first half", "previous", "F", 7.89),
    "First half: sequence effect": ("first half", "interaction", "F", None),
    "Second half: current trial": ("second half", "current", "F", 60.47),
    "Second half: previous trial": ("second half", "previous", "F", None),
    "Second half: sequence effect": ("second half", "interaction", "F", 16.74),
    "Second half: CT − TT": ("second half", "CT - TT", "t", 6.99),
    "Second half: CC − TC": ("second half", "CC - TC", "t", 1.63),
    "Change in the sequence effect": ("change", "interaction", "F", 7.83),
}
# The text gives no direction for this one.
UNSIGNED = ("First half: previous trial", "Second half: CC − TC")
# Effect sizes in Shanks et al.'s data, and the power claimed for them at Jiménez et al.'s N.
POWER = {"CC − CT": (0.28, 0.40), "TC − TT": (1.12, 0.99)}
SRN_EFFECTS = {"congruency": 0.14, "congruency_transfer": 0.02}
LEARNING_RATES, HIDDEN_UNITS = (0.1, 0.3, 0.5), (50, 100, 150)

PEOPLE, OCCASIONS = 130, 780
TABLE_2 = pd.DataFrame(
    [
        ("2 states", -2312.67, 13, 4711.90),
        ("3 states", -2186.93, 23, 4527.02),
        ("4 states", -2112.36, 35, 4457.80),
        ("5 states", -2073.19, 49, 4472.68),
        ("4a", -2153.48, 23, 4460.12),
        ("4b", -2113.03, 31, 4432.49),
        ("4b-cov-R", -2111.57, 33, 4442.90),
        ("4b-cov-E", -2109.72, 32, 4432.54),
    ],
    columns=["model", "log_likelihood", "parameters", "printed_bic"],
).set_index("model")
# The smaller model, the larger, and the printed chi-square and p.
TABLE_2_TESTS = (
    ("4a", "4 states", 82.24, 0.00),
    ("4b", "4 states", 1.34, 0.86),
    ("4b", "4b-cov-R", 2.91, 0.23),
    ("4b", "4b-cov-E", 6.61, 0.01),
)
CRITICAL_ITEMS, EXEMPLAR_PATTERN = ("T1", "T2", "T4", "T5", "T6"), "ABBBA"
