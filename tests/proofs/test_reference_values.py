"""The evidence against values that were computed apart from this package, by tanh-sinh quadrature at 45 digits."""

import mpmath
import pytest

from mkc_symbolic.claims import catalogue

VALUES = {
    "lemma1.identity": [
        "0.205998118946117501005435247442",
        "1.49862229640401892482818327758",
        "0.213082560157852143158372455360",
    ],
    "lemma2.identity": [
        "0.0322692605687855858364619578420",
        "0.0536282278863087167466995330064",
        "0.0721317747748310486446797821310",
    ],
    "lemma3.identity": [
        "0.0824514733945763925618141508036",
        "0.0777508523363972452467032805781",
        "0.128295589640805712251223957473",
    ],
    "lemma4.identity": ["0.175864206040328287497624500881", "0.130866050128323347697547789458"],
    "lemma5.identity": [
        "-0.198081296561210380461280678828",
        "-0.613563567478791253068311308429",
        "-0.119978569231289432062497811227",
    ],
    "ext.generator.jump": ["-2.07820941403461176926409246823"],
    "gaussian.closed_form": [
        "0.143841036225890463719609502997",
        "0.0771352333389721584719499623751",
        "0.237656534482244266988932442257",
    ],
    "cd.objective": ["0.284153969435083990965129671301"],
    "cd.gradient": ["0.189483122888499481184567622413", "0.122956073713131163355184605783"],
    "partial.objective": ["0.175864206040328287497624500881", "0.130866050128323347697547789458"],
    "nce.objective": [
        "0.0824514733945763925618141508036",
        "0.0777508523363972452467032805781",
        "0.128295589640805712251223957473",
    ],
    "score.by_parts": ["0.149928836090789462255906793956", "1.58333333333333333333333333333"],
    "ext.f.dissipation": ["2.07820941403461176926409246823"],
    "composite.objective": ["0.118490203359740535962546059572"],
    "pseudo.identity": ["0.0803152379858883591021395174108", "1.19245832876195477183132376025"],
    "marginal.objective": ["0.0765416560181832677345702395001", "0.957737284096731129893235663837"],
}


@pytest.mark.parametrize("id", VALUES)
def test_the_evidence_matches_to_28_digits(id, here):
    results = catalogue.built_in().claims[id].verify(["exact", "numeric"]).evidence
    with mpmath.workdps(40):
        found = [mpmath.mpf(value) for result in results for value in result.decimal.values()]
        for expected in map(mpmath.mpf, VALUES[id]):
            assert min(abs(value / expected - 1) for value in found) < 1e-28
