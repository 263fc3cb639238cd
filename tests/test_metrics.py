import itertools

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as reference

import uqcore
from simulated import clinic
from uqcore.metrics.measures import coverage_curve


@pytest.fixture
def scored(tmp_path):
    def score(text, **options):
        (tmp_path / "table.csv").write_text(text, encoding="utf-8")
        report = uqcore.score(tmp_path / "table.csv", **options)
        return report.get("model", report)

    return score


def test_metrics_agree_with_scikit_learn(scored):
    rng = np.random.default_rng(0)
    p = rng.dirichlet([0.6, 0.3, 0.2], 2000)
    label, score = (p.cumsum(1) > rng.random((2000, 1))).argmax(1), (1 - p.max(1)).round(2)
    got = scored(pd.DataFrame(p, columns=["p_a", "p_b", "p_c"]).assign(label=label, score=score).to_csv(index=False))
    balance = 1 / np.bincount(label)[label]
    assert got["accuracy"] == pytest.approx(reference.accuracy_score(label, p.argmax(1)))
    assert got["macro_recall"] == pytest.approx(reference.balanced_accuracy_score(label, p.argmax(1)))
    assert got["brier"] == pytest.approx(reference.brier_score_loss(label, p))
    assert got["macro_brier"] == pytest.approx(reference.brier_score_loss(label, p, sample_weight=balance))
    assert got["nll"] == pytest.approx(reference.log_loss(label, p))
    assert got["auroc_errors"] == pytest.approx(reference.roc_auc_score(label != p.argmax(1), score))
    assert got["precision_c"] == pytest.approx(reference.precision_score(label, p.argmax(1), average=None)[2])


def test_a_confidence_of_one_shares_the_last_bin(scored):
    assert scored("label,p_a,p_b\na,0.92,0.08\nb,1.0,0.0\n")["ece"] == pytest.approx(0.46)


def test_a_bin_includes_its_upper_edge(scored):
    assert scored("label,p_a,p_b\na,0.7,0.3\nb,0.62,0.38\n")["ece"] == pytest.approx(0.16)


def test_tied_scores_are_one_point_in_any_order():
    for wrong in set(itertools.permutations([True, True, False, False])):
        assert coverage_curve(np.full(4, 0.3), np.array(wrong)).to_numpy().tolist() == [[0.3, 1, 0.5]]


@pytest.mark.parametrize(
    "text",
    [
        "label,p_a,p_b\na,0.8,0.2\n",
        "label,p_a,p_b,p_never\na,0.8,0.2,0\n",
        "label,p_a,p_b\na,0.7992,0.1998\n",
        "My model\n\nLabel;P_a;P_b\r\n a ;0,8;0,2\r\n",
        "label,alpha_a,alpha_b\na,8,2\n",
        "label,logit_a,logit_b\na,10001.386294,10000\n",
        "label,p_a,p_b\n0,0.8,0.2\n",
        "label,p_1,p_2\n1.0,0.8,0.2\n",
        "label,p\n0,0.2\n1,0.8\n",
        "label,probability\nTrue,0.8\n",
        "label,p_mel\nmel,0.8\nnv,0.2\n",
        "label,p_No\nno,0.8\nyes,0.2\n",
        "label,P_ME\u0301L,p_nv,shift\nmél,0.8,0.2,NA\n",
        "label,p_0\n0,0.8\n1,0.2\n",
        "label,p_a,p_b,alpha_a,alpha_b\na,0.8,0.2,1,9\n",
    ],
)
def test_each_way_of_writing_the_worked_example_gives_its_brier_score(scored, text):
    got = scored(text)
    assert (got["brier"], got["macro_recall"], got["auroc_errors"]) == (pytest.approx(0.08, abs=1e-6), 1, None)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("a,nan,0.5", "NaN"),
        ("a,-0.1,1.1", "negative"),
        ("c,0.5,0.5", "'c' is not one of"),
        ("a,80,20", "sum to 100"),
        (",0.5,0.5", "label"),
    ],
)
def test_a_bad_row_is_named_with_its_cause(scored, row, cause):
    with pytest.raises(uqcore.InputError, match=f"Row 3.*{cause}"):
        scored(f"label,p_a,p_b\na,0.5,0.5\n{row}\nb,0.5,0.5\n")


def test_one_probability_whose_class_is_unclear_is_asked_about(scored):
    with pytest.raises(uqcore.InputError, match="probability of 0 or of 1"):
        scored("label,p_negative\n0,0.9\n1,0.1\n")


def test_a_frame_is_scored_as_its_file_would_be():
    frame = pd.DataFrame({"label": [0, 1], "p_a": [0.8, 0.8], "p_b": [0.2, 0.2], "verdict": ["Accept", "REFER"]})
    got = uqcore.score(frame)["model"]
    assert (got["accuracy"], got["accepted"], got["referred"], list(frame["label"])) == (0.5, 0.5, 0.5, [0, 1])


def test_the_finding_score_and_novelty_columns_are_used_where_given(scored):
    got = scored(
        "label,p_a,p_b,finding,score,novelty,shift\n"
        "b,0.9,0.1,b,0.1,0.1,\na,0.6,0.4,b,0.9,0.3,\n,0.9,0.1,a,0,0.2,near\ndog,0.9,0.1,a,0,0.4,far\n"
    )
    assert (got["rows"], got["recall_b"], got["auroc_errors"]) == (2, 1, 1)
    assert (got["auroc_shift_near"], got["auroc_shift_far"], got["ece"]) == (0.5, 1, pytest.approx(0.65))


def test_methods_stand_apart_seeds_are_averaged_and_only_test_rows_count(scored):
    got = scored("method,seed,split,label,p_a,p_b\nx,0,test,a,1,0\nx,1,test,b,1,0\nx,1,train,a,1,0\ny,0,Test,a,1,0\n")
    assert {method: metrics["accuracy"] for method, metrics in got.items()} == {"x": 0.5, "y": 1}


def test_a_strangers_table_gets_a_bounded_threshold_whatever_its_order(scored):
    table = clinic(np.random.default_rng(0), 4000, 1).drop(columns=["finding", "score", "group"])
    got = scored(table.to_csv(index=False), serious=["ill"])
    assert got["accepted"] > 0.5 and got["wrong_among_accepted"] < 0.05 and got["silent_miss"] < 0.06
    assert scored(table[::-1].to_csv(index=False), serious=["ill"]) == pytest.approx(got)
