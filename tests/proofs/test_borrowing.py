"""A textbook theorem gives its conclusions only where its hypotheses are proved, and keeps the names it chooses."""

import pytest
from sympy import S, log, sqrt

from mkc_symbolic import ProofError, kernel
from mkc_symbolic.prove import (
    Between,
    Eq,
    Exact,
    ForAll,
    Ge,
    Gt,
    In,
    Line,
    Model,
    NonNegative,
    Positive,
    Section,
    Space,
    functions,
    lemma,
    sizes,
    textbook,
    variables,
)

a, b, c, e, x = variables("a b c e x")
(f,), (n,), X = functions("f"), sizes("n"), Space("X")
ROOT = textbook("the square root", [Positive(c), Eq(c**2, a)], Positive(a), exists=[c])
OF_B, GOAL = ROOT.at({a: b}), Eq(c**4, b**2)


def squared(s):
    return s.have(GOAL, by=(c**2 + b, kernel.assume(Eq(c**2, b))))


def borrows(s):
    s.borrow(OF_B)
    return squared(s)


def outcome(theorem, *evidence):
    return Section("", "", "", "").claim("id", "title", "says", theorem, evidence).verify()


def test_a_claim_that_borrows_is_conditional_and_names_the_theorem():
    theorem = lemma("", GOAL, Positive(b), borrowing=[OF_B])(borrows)
    found = outcome(theorem, Exact(Model("The root of 9", b=9, c=3)))
    assert (found.status, found.assumptions) == ("conditional", ("the square root",))
    assert theorem.borrowed[0].general is ROOT
    assert outcome(theorem, Exact(Model("The other root", b=9, c=-3))).status == "unknown"


def test_the_hypotheses_must_follow():
    with pytest.raises(ProofError, match="the square root does not apply"):
        lemma("", GOAL, NonNegative(b), borrowing=[OF_B])(borrows).prove()


def test_a_conclusion_is_unknown_until_it_is_borrowed():
    with pytest.raises(ProofError, match="cannot show"):
        lemma("", GOAL, Positive(b), borrowing=[OF_B])(squared).prove()


def test_assuming_a_conclusion_does_not_replace_borrowing_it():
    def proof(s):
        s.assume(Eq(c**2, b))
        return squared(s)

    with pytest.raises(ProofError, match="were not proved"):
        lemma("", GOAL, borrowing=[OF_B])(proof).prove()


@pytest.mark.parametrize("supposed", [[Positive(b)], [Positive(c), Eq(b, c**2)]])
def test_the_hypotheses_cannot_be_supposed(supposed):
    def proof(s):
        for statement in supposed:
            s.assume(statement)
        s.have(Positive(b), by=supposed[1:])
        return borrows(s)

    with pytest.raises(ProofError, match="rest on what is not granted"):
        lemma("", GOAL, borrowing=[OF_B])(proof).prove()


def test_a_theorem_that_the_lemma_does_not_list_gives_nothing():
    with pytest.raises(ProofError, match="another theorem"):
        lemma("", GOAL, Positive(b))(borrows).prove()


@pytest.mark.parametrize("inside", [lambda s: s.given(Positive(b)), lambda s: s.every(b, Between(0, 1))])
def test_nothing_is_borrowed_in_a_case_or_under_a_binder(inside):
    with pytest.raises(ProofError, match="at the top of the proof"):
        lemma("", GOAL, borrowing=[OF_B])(lambda s: borrows(inside(s))).prove()


@pytest.mark.parametrize("values", [{c: 2}, {a: c + 1}])
def test_a_chosen_name_gets_no_value_and_is_in_none(values):
    with pytest.raises(ProofError, match="a name of its own"):
        ROOT.at(values)


@pytest.mark.parametrize("fixed", [{"premises": Eq(c, 2)}, {"given": Positive(c - 5)}])
def test_a_lemma_cannot_ask_anything_of_a_chosen_name(fixed):
    with pytest.raises(ProofError, match="chooses c"):
        lemma("", GOAL, **fixed, borrowing=[OF_B])(borrows)


def test_two_instances_cannot_choose_one_name():
    with pytest.raises(ProofError, match="chooses c"):
        lemma("", Eq(b, 1), Positive(b), borrowing=[OF_B, ROOT.at({a: 1})])(borrows)


def test_a_chosen_name_is_not_arbitrary():
    def for_all(s):
        s.borrow(OF_B)
        point = s.every(c, Line)
        return point.close(squared(point))

    with pytest.raises(ProofError, match="cannot show"):
        lemma("", ForAll(c, Line, GOAL), Positive(b), borrowing=[OF_B])(for_all).prove()
    with pytest.raises(ProofError, match="cannot show"):
        lemma("", Eq(16, b**2), Positive(b), borrowing=[OF_B])(lambda s: s.use(borrows(s), {c: 2})).prove()


def test_a_bound_variable_of_the_theorem_captures_nothing():
    bound = textbook("a bound", ForAll(x, Between(0, 1), Gt(c, a * x)), exists=[c])
    assert bound.at({a: x}).conclusions == (ForAll(e, Between(0, 1), Gt(c, x * e)),)


def test_a_name_that_the_theorem_lacks_is_refused():
    with pytest.raises(ProofError, match="does not speak of b"):
        ROOT.at({b: 1})


def only_borrows(instance, *given):
    def proof(s):
        s.borrow(instance)
        return s.have(s.goal)

    return lemma("", Ge(b**2, 0), given, borrowing=[instance])(proof).prove()


def test_a_value_must_meet_the_declaration_of_its_symbol():
    least = textbook("the least size", Ge(n, 1))
    assert only_borrows(least.at({n: n + 1})).theorem
    with pytest.raises(ProofError, match="does not apply"):
        only_borrows(least.at({n: n - 1}))
    with pytest.raises(ProofError, match="assumptions of n"):
        least.at({n: S(3) / 2})


def test_a_space_that_is_put_in_must_have_a_point():
    point = textbook("a point", In(c, X), exists=[c]).at({X: Between(0, b)})
    assert only_borrows(point, Positive(b)).theorem
    with pytest.raises(ProofError, match="does not apply"):
        only_borrows(point)


def test_a_function_that_is_put_in_must_have_a_value_where_the_conclusion_reads_it():
    def of_sign(sign):
        return textbook("a value", [Positive(sign * c), Eq(e, f(c))], exists=[c, e])

    assert only_borrows(of_sign(1).at({f(x): log(x)})).theorem
    with pytest.raises(ProofError, match="does not apply"):
        only_borrows(of_sign(-1).at({f(x): sqrt(x)}))


def test_a_theorem_that_only_serves_the_next_is_named_too():
    above = textbook("a greater number", Positive(b), exists=[b]).at({})

    def proof(s):
        s.borrow(above)
        return borrows(s)

    found = outcome(lemma("", GOAL, borrowing=[above, OF_B])(proof), Exact(Model("The root of 9", b=9, c=3)))
    assert found.assumptions == ("a greater number", "the square root")
    with pytest.raises(ProofError):
        lemma("", GOAL, borrowing=[OF_B, above])(proof).prove()
