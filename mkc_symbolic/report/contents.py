"""The index, and the other tables of contents."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

from ..claims import Claim, Section
from ..claims.catalogue import Catalogue, built_in
from ..documents import Block, Bullets, Heading, Markdown, Paragraph, Part
from .pages import ADDED, link
from .scripts import TUTORIALS, scripts, title

_INTRODUCTION = r"""
Maximum likelihood fits a model $q_\theta$ to data from $p$ by making $\mathrm{KL}(p \,\|\, q_\theta)$ small. For a
model known only up to its normaliser, $q_\theta = \tilde q_\theta / Z(\theta)$, that needs $Z$, which is often out of
reach.

Siwei Lyu's *Unifying Non-Maximum Likelihood Learning Objectives with Minimum KL Contraction* (NIPS 2011) shows that
the well-known ways round $Z$ share one idea. Blur both densities with an operator $\Phi$. That can only bring them
closer, and the **contraction**

$$
\mathrm{KL}(p \,\|\, q_\theta) - \beta\,\mathrm{KL}(\Phi\{p\} \,\|\, \Phi\{q_\theta\}) \ge 0
$$

is zero at $q_\theta = p$. Minimise it instead of the divergence. In the difference, $\log Z$ often cancels, and each
choice of $\Phi$ gives an objective that already has a name. Type I takes one operator, Type II the rate of contraction
along a flow, and Type III the mean over several operators.
"""
_OBJECTIVES = [
    ("Gaussian kernel", "I", "a closed form, least at the true mean and variance", "gaussian.closed_form"),
    ("Kernel that keeps the model fixed", "I", "contrastive divergence", "cd.objective"),
    ("Lumping", "I", "partial likelihood, non-local contrastive objectives", "partial.objective"),
    ("Binary mixture with noise", "I", "noise-contrastive estimation", "nce.objective"),
    ("Marginalisation", "I", "conditional likelihood, maximum mutual information", "conditional.objective"),
    ("Gaussian diffusion", "II", "score matching", "score.by_parts"),
    ("Marginalisations", "III", "conditional composite likelihood", "composite.objective"),
    ("Dropping one coordinate at a time", "III", "pseudo-likelihood", "pseudo.objective"),
    ("Marginal graftings", "III", "marginal composite likelihood", "marginal.objective"),
    ("Any diffusion (beyond the paper)", "II", "weighted score matching", "ext.generator.diffusion"),
    ("Jump process (beyond the paper)", "II", "a loss in the ratios of neighbouring states", "ext.generator.jump"),
    ("Diffusion on the sphere (beyond the paper)", "II", "score matching for directions", "ext.sphere"),
    ("Diffusion on the simplex (beyond the paper)", "II", "score matching for proportions", "ext.simplex"),
]
_READING = """
Each claim stands under its id, first in words and then as a formula with its hypotheses. A small program, *the kernel*,
checked each statement and each step of its proof, but not the words and formulas that introduce them. (A Markov kernel,
or channel, is another thing.) Click a line with a triangle to unfold routine conditions.

Code cells check the claim again on examples: run a section's cells, change a number in one, and run that again.
`law(3, 2, 1)` is the law (1/2, 1/3, 1/6), and each row of a `channel` is the law of its output for one input.

- A **general** proof holds for arbitrary densities, under the hypotheses listed. `mkc verify` also has a second,
  independent program confirm it.
- An **exact** instance shows that the hypotheses can be met. An exact witness proves that something exists, and an
  exact counterexample refutes.
- A **numeric** check evaluates both sides to 30 digits, by code that shares nothing with the kernel.
"""
SOURCES = {"paper": "The paper", "lecture": "The lecture", "extension": "Beyond the paper"}
PARTS = {  # the notebooks that list those whose names start with theirs: the source, and an introduction
    "lecture": (
        "lecture",
        "Lecture 16 of Simon Lacoste-Julien's *IFT 6269: Probabilistic Graphical Models* (2018, scribed by Tapopriya "
        "Majumdar) goes from entropy and $\\mathrm{KL}$ to the duality between maximum entropy and maximum likelihood.",
    ),
    "extensions": (
        "extension",
        "What contracting $\\mathrm{KL}$ gives beyond the paper. None of this is the sources' claim.",
    ),
}
_TUTORIALS = "derive_and_fit", "real_data", "sparse_graph", "neural_energy", "own_proof", "own_paper"


def tutorials() -> dict[str, Path]:
    """In the order of reading."""
    found = scripts(TUTORIALS)
    return {name: found[name] for name in _TUTORIALS} | found


def anchor_of(section: Section) -> str:
    return f"section.{next(iter(section.claims))}"


def _address(section: Section) -> str:
    return f"{quote(section.notebook)}.ipynb#{quote(anchor_of(section))}"


def section_link(section: Section) -> list[Part]:
    location = f" ({section.location})" * (section.source != "extension")
    return [Markdown("["), section.title, Markdown(f"]({_address(section)})"), location]


def _derivation_link(id: str, catalogue: Catalogue) -> str:
    """To the way from the operator to the objective, if the claim's section has one."""
    section = catalogue.homes[id]
    return f"[{section.location}]({_address(section)})" if section.routes else "".join(link(id, catalogue, "Proof"))


def _standing(claim: Claim) -> str:
    return " (a caution)" if claim.grade == "caution" else " (refuted)" * (claim.expected == "refuted")


def claim_links(section: Section, catalogue: Catalogue) -> Bullets:
    return Bullets(
        Paragraph(*link(id, catalogue, claim.title.removeprefix(ADDED)), _standing(claim))
        for id, claim in section.claims.items()
    )


def contents(heading: str, sections: list[Section], catalogue: Catalogue, *lead: Block) -> Iterator[Block]:
    yield from (Heading(heading, 1), *lead)
    for section in sections:
        yield from (Paragraph(*section_link(section)), claim_links(section, catalogue))


def part(name: str) -> Iterator[Block]:
    catalogue, (source, introduction) = built_in(), PARTS[name]
    sections = [section for section in catalogue.sections if section.source == source]
    return contents(SOURCES[source], sections, catalogue, Markdown(introduction))


def index() -> Iterator[Block]:
    catalogue = built_in()
    claims = catalogue.claims
    yield from (Heading("Minimum KL contraction", 1), Markdown(_INTRODUCTION))
    yield Heading("From operator to objective")
    rows = [f"| {' | '.join(row)} | {_derivation_link(id, catalogue)} |" for *row, id in _OBJECTIVES]
    yield Markdown("\n".join(["| Operator | Type | Objective | Derivation |", "|:--|:--|:--|:--|", *rows]))
    yield from (Heading("How to read these notebooks"), Markdown(_READING))
    counts = Counter(
        "refuted as a caution" if claim.grade == "caution" else claim.expected for claim in claims.values()
    )
    tally = ", ".join(f"{count} {status}" for status, count in counts.items())
    yield Markdown(
        f"There are {len(claims)} claims: {tally}. The [errata](errata.ipynb) gather those that are refuted."
    )
    yield Heading("Tutorials")
    yield Bullets(Markdown(f"[{title(path)}]({name}.ipynb)") for name, path in tutorials().items())
    for source, heading in SOURCES.items():
        yield Heading(heading)
        yield from (Markdown(f"[All its claims]({name}.ipynb)") for name in PARTS if PARTS[name][0] == source)
        yield Bullets(Paragraph(*section_link(section)) for section in catalogue.sections if section.source == source)
