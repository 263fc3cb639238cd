"""What the two papers print, under our names for their methods."""

import pandas as pd

XIA_METRICS = ("macro_recall", "macro_brier", "ece", "auroc_errors", "auroc_shift_near", "auroc_shift_far")
OURS = "Class-balanced EDL, as in the paper"
_TABLE_II = (
    "Softmax", "Weighted loss", "Oversampling", "SDC, adapted", "Plain EDL", "EDL with a weighted loss",
    "EDL with oversampling", "MC dropout with oversampling", "Ensemble of 5 with oversampling", OURS,
)  # fmt: skip
TABLE_IV = (
    OURS, "Class-balanced EDL, prior fixed at η", "Class-balanced EDL, prior fixed at 1",
    "Class-balanced EDL, no pooling", "Plain EDL", "I-EDL", "Class-balanced I-EDL",
)  # fmt: skip
_TABLE_III = tuple(f"{name}, {share}" for share in ("35.3%", "17.7%", "8.8%") for name in ("Plain EDL", OURS))


def _thousandths(methods: tuple[str, ...], rows: str) -> pd.DataFrame:
    values = [[int(cell) / 1000 for cell in row.split()] for row in rows.split(",")]
    return pd.DataFrame(values, methods, XIA_METRICS)


_ECG = _thousandths(
    _TABLE_II,
    """389 690 179 850 782 885, 715 480 073 608 690 766, 717 482 071 597 681 758, 732 476 073 600 692 770,
    388 685 175 843 786 887, 585 521 123 622 788 893, 690 478 062 848 790 920, 721 471 067 602 707 772,
    728 452 068 598 708 798, 778 319 062 911 917 973""",
)
_ABLATIONS = _thousandths(
    TABLE_IV,
    """778 319 062 911 917 973, 755 340 070 881 894 950, 694 401 079 876 878 927, 417 585 120 863 824 905,
    388 685 175 843 786 887, 458 500 092 902 897 942, 785 309 058 923 930 983""",
)
XIA = {
    "ecg": _ECG.combine_first(_ABLATIONS),
    "lung": _thousandths(
        _TABLE_II,
        """256 999 310 587 650 728, 401 949 292 594 661 698, 407 941 301 605 673 742, 422 902 288 617 664 747,
        268 983 304 603 655 734, 389 908 290 621 687 759, 434 878 297 620 700 768, 412 933 289 625 690 764,
        431 929 286 628 699 769, 422 797 163 640 727 785""",
    ),
    "skin": _thousandths(
        _TABLE_II,
        """610 538 217 740 695 789, 689 457 159 784 665 891, 727 441 110 801 693 927, 730 439 112 813 705 927,
        601 534 214 747 688 803, 678 511 153 798 694 882, 735 428 105 830 701 896, 734 429 103 835 735 949,
        739 420 102 840 735 950, 763 396 095 854 747 968""",
    ),
    "imbalance": _thousandths(
        _TABLE_III,
        """784 231 100 878 802 935, 803 219 009 891 844 937, 617 346 178 679 712 835, 724 291 135 756 797 883,
        556 398 205 587 650 728, 681 313 157 690 781 805""",
    ),
}
"""Tables II, III and IV of Xia et al., by task."""

FRENKEN = pd.DataFrame(
    {
        "bayesian": (0.748, 0.032, 0.141),
        "protonet": (0.704, 0.101, 0.214),
        "mc-dropout": (None, 0.064, 0.176),
        "no-covariance": (0.712, 0.057, None),
        "no-uncertain-distance": (0.720, 0.061, None),
        "deterministic-prototypes": (0.704, 0.101, None),
    },
    ["accuracy", "ece", "brier"],
    dtype=float,
).T
"""Tables 2 and 3 of Frenken: 5 shots, on three sets that are not public."""
