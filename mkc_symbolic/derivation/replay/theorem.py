"""For a model of one variable, the theorem that its contraction is the mean of the loss plus a constant."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

import sympy as sp
from sympy.core.function import AppliedUndef

from ... import kernel
from ...analysis.context import guarded
from ...errors import ProofError
from ...kernel import Theorem
from ...kernel.definedness import own_conditions
from ...kernel.evident import is_evident
from ...kernel.substitution import Substitution
from ...limits import MAX_PROVED_STATES
from ...supports import size
from ...terms import (
    Deriv,
    Eq,
    ForAll,
    In,
    Int,
    Lim,
    MeasureSpace,
    NonNegative,
    Positive,
    Proposition,
    Space,
    free,
    fresh,
    unfold,
)
from ...theory.generator import P, Q, Z, p
from ..chain import Chain
from ..factors import Factors
from ..reading import Setup
from .equations import Replay, chained
from .translation import Translation


def slots_of(setup: Setup, lemma: Theorem, translation: Translation) -> dict[sp.Basic, sp.Basic]:
    """What the kernel puts for each function, symbol and space of the lemma. Raises ``ProofError``."""
    values = {}
    for pattern, (formula, points) in setup.values.items():
        if any(len(point) != 1 for point in points):
            raise ProofError("a point has several coordinates")
        rule = {point[0]: slot for point, slot in zip(points, pattern.args, strict=True)}
        values[pattern] = translation.inward(setup.as_cases(formula)).xreplace(rule)
    for space in lemma.conclusion.atoms(Space):
        domain = setup.domains[space.name]
        if len(domain.spaces) != 1 or domain.test is not sp.true:
            raise ProofError("its points are no plain range")
        (values[space],) = domain.spaces.values()
    return values


def _letters(lemma: Theorem, values: Mapping[sp.Basic, sp.Basic], translation: Translation) -> dict[sp.Basic, sp.Basic]:
    """A letter for each formula that the lemma differentiates, to be defined on the model's range alone.

    Of a formula under a derivative, the kernel would ask that it has a value on the whole line.
    """
    heads = {call.func for node in lemma.conclusion.atoms(Deriv) for call in node.atoms(AppliedUndef)}
    moving = [call for call, value in values.items() if call.func in heads and call.args[0] in free(value)]
    return {call: translation.call(values[call], call.args) for call in moving}


def needs_of_constants(values: Mapping[sp.Basic, sp.Basic]) -> Iterator[Proposition]:
    """What the formulas ask of their parameters alone, to have values."""
    for pattern, value in values.items():
        for condition in (one for node in sp.preorder_traversal(value) for one in own_conditions(node)):
            is_constant = free(condition) and free(condition) <= free(value) - free(pattern)
            if is_constant and not condition.has(Int, AppliedUndef) and not is_evident(condition):
                yield condition


def loss_theorem(
    chain: Chain, model: Factors, given: Sequence[Proposition], translation: Translation
) -> tuple[Theorem, sp.Expr]:
    """The theorem, and the lemma's loss in it. Its hypotheses are facts that are ``given``, or that those do not prove.

    This function is trusted to state it: the mean is of ``chain.loss``, and the constant is free of the parameters.
    """
    assert chain.setup is not None
    ((var, space),), lemma = model.spaces.items(), chain.setup.lemma
    if (size(space) or 0) > MAX_PROVED_STATES:
        raise ProofError(f"it has more than {MAX_PROVED_STATES} states")
    if model.alive is not sp.true:
        raise ProofError("the model is 0 on a part of its range")
    general = lemma.prove().theorem
    values = slots_of(chain.setup, general, translation)
    values |= {name: Substitution(values).walk(term).term for name, term in chain.setup.defined.items()}
    own = sp.Tuple(*values.values())
    if {(call.name, len(call.args)) for call in own.atoms(AppliedUndef)} & {(p.name, 1), (P.name, 2), (Q.name, 2)}:
        raise ProofError("a function of the model has the name of one of the lemma's")
    values.setdefault(Z, normaliser := fresh(Z.name, free(own)))
    needs, letters = [*needs_of_constants(values)], _letters(general, values, translation)
    definitions = [ForAll(call.args[0], space, Eq(letter, values[call])) for call, letter in letters.items()]
    values |= letters
    instance, filled = kernel.instantiate(general, values), Substitution(values)
    data, loss, constant = (filled.walk(unfold(one)).term for one in (lemma.data, lemma.loss, lemma.constant))
    signs = (ForAll(data.args[0], space, kind(data)) for kind in (Positive, NonNegative))
    stated = [one for one in (*signs, Positive(normaliser)) if one in instance.hypotheses]
    stated += [one for one in sp.ordered(instance.hypotheses) if one.has(P, Q)]
    replay = Replay([*given, *needs, *definitions, *stated])
    point, inside = replay.inside(space)

    def at_point(term: sp.Expr) -> sp.Expr:
        return translation.inward(term).xreplace({var: point})

    steps = chain.steps()
    terms = [loss.xreplace({data.args[0]: point}), *map(at_point, [chain.start, *(after for _, after in steps)])]
    drops = [sp.Add(*(guarded(one.where, one.dropped) for one in link.changes)) for link, _ in steps]
    if model.twins.depends(sp.Tuple(constant, *drops)):
        raise ProofError("its constant holds a parameter")
    drops, proofs = [sp.S.Zero, *map(at_point, drops)], []
    # The last comes first: what it shows to converge, the earlier ones need.
    for (before, after), dropped in reversed([*zip(pairwise(terms), drops, strict=True)]):
        proof = replay.everywhere(space, lambda _, here: here.learn(here.equal(before, after + dropped)))  # noqa: B023
        proofs.insert(0, inside.learn(kernel.specialize(proof, kernel.assume(In(point, space)))))
    pointwise = chained(Eq(terms[0], terms[-1] + sp.Add(*drops)), *proofs)
    weight = data.func(point)
    mean, general_mean, rest = (Int(weight * term, point, space) for term in (terms[-1], terms[0], sp.Add(*drops)))
    pieces = [(sp.S.One, general_mean), *[(sp.S.NegativeOne, rest)] * (rest.body != 0)]
    integrands = Eq(mean.body, sp.Add(*(sign * piece.body for sign, piece in pieces)))
    same = inside.settled(kernel.algebra(integrands, [(-weight, pointwise)]))
    means = kernel.linear(kernel.generalize(same, point, space), pieces)
    goal = Eq(instance.conclusion.lhs, mean + constant + (rest if rest.body != 0 else 0))
    instance = replay.settled(kernel.discharge(instance, *_boundary_terms(instance, space, replay)))
    replay.learn(instance)
    theorem = kernel.algebra(goal, [(1, instance), (-1, replay.learn(replay.settled(means)))])
    return replay.settled(theorem), loss.xreplace({data.args[0]: var})


def _boundary_terms(instance: Theorem, space: MeasureSpace, replay: Replay) -> Iterator[Theorem]:
    """That a flux is the same at both ends, where the facts say of the same flux, worked out, that it tends to 0."""
    stated = {fact.lhs.outside: fact for fact in replay.facts if isinstance(fact, Eq) and isinstance(fact.lhs, Lim)}

    def vanishes(limit: Lim) -> Theorem:
        fact = kernel.assume(stated[limit.outside])
        known = fact.conclusion.lhs
        same = replay.everywhere(space, lambda var, here: here.equal(limit.at(var), known.at(var)))
        equation = kernel.discharge(kernel.locally(same, known), kernel.defined(fact, known))
        return chained(Eq(limit, 0), equation, fact)

    for goal in sp.ordered(instance.hypotheses):
        ends = [end for end in goal.args if isinstance(end, Lim) and end.outside in stated]
        is_of_entropy = any(node.has(p) for node in goal.atoms(sp.log))
        if isinstance(goal, Eq) and len(ends) == 2 and not is_of_entropy:
            first, last = map(vanishes, ends)
            theorem = kernel.algebra(goal, [(1, first), (-1, last)])
            yield kernel.discharge(theorem, kernel.defined(first, ends[0]), kernel.defined(last, ends[1]))
