"""The two notebooks that span all sections: the index, and the errata."""

from collections import Counter
from collections.abc import Iterator

from ..claims import Claim, Section
from ..claims.display import instance_blocks
from ..documents import Block, Bullets, Code, Formula, Heading, Markdown, Paragraph, Reader, Subject
from . import catalogue
from .pages import link, mathematics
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
Each claim stands under its id, first in words and then as a formula with its hypotheses. The steps of a proof are those
that the kernel checked. Code cells check the claim again on examples: run the first cell of a section, change a number
in a later one, and run that. `law(3, 2, 1)` is the law (1/2, 1/3, 1/6), and each row of a `channel` is the law of its
output for one input.

- A **general** proof holds for arbitrary densities, under the hypotheses listed. `mkc verify` also has a second,
  independent program confirm it.
- An **exact** instance shows that the hypotheses can be met. An exact witness proves that something exists, and an
  exact counterexample refutes.
- A **numeric** check evaluates both sides to 30 digits, by code that shares nothing with the kernel.
"""
_SOURCES = {"paper": "The paper", "lecture": "The lecture", "extension": "Beyond the paper"}


def _contents(section: Section) -> Paragraph:
    ids = [part for id in section.claims for part in (", ", link(id))][1:]
    return Paragraph(Markdown("**["), section.title, Markdown(f"]({section.notebook}.ipynb)**<br>"), *ids)


def index() -> Iterator[Block]:
    claims = catalogue.claims()
    yield from (Heading("Minimum KL contraction", 1), Markdown(_INTRODUCTION))
    yield Heading("From operator to objective")
    rows = [f"| {' | '.join(row)} | {link(id)} |" for *row, id in _OBJECTIVES if id in claims]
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
    yield Bullets(Markdown(f"[{title(path)}]({name}.ipynb)") for name, path in scripts(TUTORIALS).items())
    for source, heading in _SOURCES.items():
        yield Heading(heading)
        yield Bullets(_contents(section) for section in catalogue.sections().values() if section.source == source)


_PREFACE = """
**The paper's main results stand.** The identities and inequalities of its five lemmas hold, Lemma 5 under the usual
regularity, and each of the objectives that it names is a minimum KL contraction. So does the lecture's: maximum entropy
is maximum likelihood in an exponential family.

Below are the {count} statements that fail as printed, each with a smallest counterexample that is checked exactly, and
its repair. We read both sources in machine transcription, and the paper without its supplement. So "printed" means "as
transcribed", and a slip may be the transcription's.
"""
_GRADES = {
    "error": ("Errors", "The formula or the assertion itself has to change."),
    "omitted hypothesis": ("Omitted hypotheses", "A customary condition, left unsaid, restores each of these."),
    "caution": (
        "Cautions",
        "The source is right as it stands, since it states the assumption. It is easy to overlook.",
    ),
}


def _erratum(claim: Claim, section: Section, module: str) -> Iterator[Block]:
    reader, repair, smallest = Reader(), catalogue.claims()[str(claim.repair)], claim.evidence[0]
    yield Heading(claim.title, 3, anchor=claim.id)
    yield Paragraph(Markdown(f"`{claim.id}`"), f" · {_SOURCES[section.source]}, {claim.location}")
    yield from mathematics(claim, reader, 4)
    yield Paragraph(Subject("Counterexample."), f" {smallest.label}.")
    yield from instance_blocks(smallest, reader)
    yield Code(f"{section.setup_source(module)}\n\n{smallest.source(claim)}")
    yield Paragraph(Subject("Repair."), f" {repair.title}, in ", link(repair.id), ".")
    yield Markdown(repair.says)
    if len(repair.lemmas) == 1 and not repair.lemmas[0].premises:
        statement = repair.lemmas[0].statement
        yield from (Formula(reader.shown(statement)), *reader.notation([statement], "Here"))


def errata() -> Iterator[Block]:
    sections = catalogue.sections()
    placed = [(claim, section, module) for module, section in sections.items() for claim in section.claims.values()]
    yield Heading("Errata", 1)
    yield Markdown(_PREFACE.format(count=sum(claim.grade not in (None, "caution") for claim, _, _ in placed)))
    for grade, (heading, meaning) in _GRADES.items():
        yield from (Heading(heading), Paragraph(meaning))
        for claim, section, module in placed:
            if claim.grade == grade:
                yield from _erratum(claim, section, module)
    yield from (Heading("Misprints"), Paragraph("These are not well formed, and the intended reading is clear."))
    yield Bullets(
        Paragraph(Subject(f"{_SOURCES[section.source]}, {location}."), " ", Markdown(" ".join(text.split())))
        for section in sections.values()
        for location, text in section.misprints
    )
