"""The certificates of verdicts and objectives: they are confirmed, and say what their theorems do."""

import json
import pickle

import pytest
import sympy as sp

import mkc_symbolic as mkc
from benchmarks.objective_rows import ROWS
from mkc_symbolic.certificates import Stated, certificate
from mkc_symbolic.recheck import confirm
from tests.checking.test_theorems import STATED
from tests.kernel.model import Model, OutOfReach
from tests.kernel.random_proofs import STARTS
from tests.kernel.test_random_proofs import chain
from tests.recheck.judge import decoded
from tests.seeds import seeds

pytestmark = pytest.mark.usefixtures("here")
x = sp.Symbol("x", real=True)


@pytest.mark.parametrize("name", STATED)
def test_a_proved_claim(name, tmp_path):
    claim, assuming, *_ = STATED[name]
    assert confirm(mkc.check(*claim, assuming=assuming).certificate(tmp_path / "claim.json").read_bytes()).steps


def test_a_refutation_states_the_negation_at_the_witness(tmp_path):
    verdict = pickle.loads(pickle.dumps(mkc.check(sp.exp(x), ">", x + 1)))
    assert verdict.witness == {x: 0}
    assert "then 1 ≥ 1" in str(confirm(verdict.certificate(tmp_path / "claim.json").read_bytes()))


@pytest.mark.parametrize("name", ["heat_quartic", "noise_contrastive", "pure_death"])
def test_an_objective_and_its_verdicts(name, tmp_path):
    row = ROWS[name]()
    objective = mkc.derive(row.operator, row.model, row.parameters)
    for answer in objective, objective.contracts, objective.strict:
        assert confirm(answer.certificate(tmp_path / "proof.json").read_bytes()).steps


def test_an_answer_with_no_theorem_has_no_certificate(tmp_path):
    row = ROWS["gibbs_sweep"]()
    for answer in mkc.Verdict("unknown"), mkc.derive(row.operator, row.model, row.parameters):
        with pytest.raises(mkc.MkcError, match="no theorem"):
            answer.certificate(tmp_path / "none.json")
    assert not any(tmp_path.iterdir())


def test_a_file_of_the_user_is_kept(tmp_path):
    (mine := tmp_path / "notes.json").write_text("[1]")
    verdict = mkc.check(x**2, ">=", 0)
    with pytest.raises(mkc.InputError, match="overwrite=True"):
        verdict.certificate(mine)
    assert mine.read_text() == "[1]"
    assert confirm(verdict.certificate(mine, overwrite=True).read_bytes()).steps


def _truths(model, propositions):
    try:
        return [model.holds(one) for one in propositions]
    except OutOfReach:
        return None


@pytest.mark.parametrize("seed", seeds(2))
def test_what_is_written_is_true_in_the_same_models_as_the_theorem(seed):
    seen = set()
    for number in range(40):
        for theorem in chain(f"{seed} {number}", STARTS, 2, tame=True):
            order = sorted(theorem.hypotheses, key=str)
            written = json.loads(certificate("", [Stated("", theorem, order)]))
            if any(node[0] in ("between", "deriv", "lim") for node in written["terms"]):
                continue
            nodes, (stated,) = decoded(written["terms"]), written["theorems"]
            read = [nodes[place] for place in (*stated["hypotheses"], stated["conclusion"])]
            for which in range(4):
                truths = _truths(Model(f"{number} {which}"), [*order, theorem.conclusion])
                assert _truths(Model(f"{number} {which}"), read) == truths, theorem
                seen.update(truths or ())
    assert seen == {True, False}
