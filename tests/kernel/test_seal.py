"""A theorem comes only from a rule."""

import copy
import copyreg
import pickle
from types import SimpleNamespace

import pytest

from mkc_symbolic import kernel
from mkc_symbolic.errors import ProofError
from mkc_symbolic.kernel import Theorem
from mkc_symbolic.kernel.theorem import rule
from mkc_symbolic.terms import Eq
from tests.kernel.names import RULES

FALSE = Eq(0, 1)


def test_a_theorem_cannot_be_constructed():
    with pytest.raises(ProofError):
        Theorem(frozenset(), FALSE)
    with pytest.raises(ProofError):
        Theorem.__new__(Theorem)


def test_a_theorem_cannot_be_subclassed():
    with pytest.raises(ProofError):
        type("Forged", (Theorem,), {})


@pytest.mark.parametrize("name", [*Theorem.__slots__, "other"])
def test_a_theorem_cannot_be_changed(name):
    theorem = kernel.assume(FALSE)
    with pytest.raises(ProofError):
        setattr(theorem, name, frozenset())
    with pytest.raises(ProofError):
        delattr(theorem, name)
    assert type(theorem.hypotheses) is frozenset
    assert theorem.hypotheses == {FALSE}


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, pickle.dumps])
def test_a_theorem_cannot_be_copied_or_stored(duplicate):
    with pytest.raises(ProofError):
        duplicate(kernel.assume(FALSE))


@pytest.mark.parametrize("maker", [(Theorem, ()), (copyreg._reconstructor, (Theorem, object, None))])
def test_a_theorem_cannot_be_unpickled(maker):
    class Recipe:
        def __reduce__(self):
            return *maker, (None, {"hypotheses": frozenset(), "conclusion": FALSE})

    stored = pickle.dumps(Recipe())
    with pytest.raises(ProofError):
        pickle.loads(stored)


def test_a_lookalike_is_not_a_premise():
    forged = SimpleNamespace(hypotheses=frozenset(), conclusion=FALSE)
    with pytest.raises(ProofError, match="must be a Theorem"):
        kernel.discharge(kernel.assume(FALSE), forged)


def test_a_function_outside_the_kernel_cannot_become_a_rule():
    def anything():
        return frozenset(), FALSE

    with pytest.raises(ProofError, match="outside the kernel"):
        rule(anything)
    assert "anything" not in RULES
