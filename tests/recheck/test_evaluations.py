"""What sympy evaluates or cancels as the kernel builds a term, the checker must be able to follow."""

import pytest
import sympy as sp

import mkc_symbolic as mkc
from mkc_symbolic.recheck import Rejected, confirm
from mkc_symbolic.recheck.limits import workspace
from mkc_symbolic.recheck.signs import plain
from tests.recheck.builder import algebra, step, text
from tests.recheck.meaning import terms, value

pytestmark = pytest.mark.usefixtures("here")
x, (a, b), n = sp.Symbol("x", real=True), sp.symbols("a b", positive=True), sp.Symbol("n", integer=True, positive=True)
CLAIMS = {
    "whole turns": (sp.Integral(sp.cos(n * x) ** 2, (x, 0, 2 * sp.pi)), "==", sp.pi),
    "an arctangent": (sp.Integral(1 / (1 + x**2), (x, 0, sp.sqrt(3))), "==", sp.pi / 3),
    "a fifth of pi": (sp.Integral(sp.cos(x), (x, 0, sp.pi / 5)), "==", sp.sin(sp.pi / 5)),
    "sine of an arctangent": (sp.Integral(sp.cos(x), (x, 0, sp.atan(a))), "==", a / sp.sqrt(1 + a**2)),
    "zeta at a witness": (sp.zeta(a + 3), "<", 1),
    "polygamma at a witness": (sp.polygamma(2, a), ">", 0),
    "lowergamma at a witness": (sp.lowergamma(a, b), ">", 2),
    "beta at a witness": (sp.beta(a, b), ">", 2),
    "factors that cancel": (sp.log(a**2 + 3 * a + 2), "==", sp.log(a + 1) + sp.log(a + 2)),
}


@pytest.mark.parametrize("name", CLAIMS)
def test_the_certificate_of_a_claim_is_confirmed(name, tmp_path):
    assert confirm(mkc.check(*CLAIMS[name]).certificate(tmp_path / "claim.json").read_bytes()).steps


def _keeps_its_value(sources, points):
    with workspace():
        for source, term in zip(sources, terms(*sources), strict=True):
            for at in points:
                wanted = complex(sp.sympify(source).subs(at).evalf())
                assert abs(value(plain().key(term), at) - wanted) < 1e-12 * (1 + abs(wanted)), source


def test_sines_keep_their_values():
    angles = [f"{k}*pi/120" for k in range(-5, 245)] + [f"atan(a) + {k}*pi/4" for k in range(-4, 5)]
    _keeps_its_value([f"{f}({angle})" for f in ("sin", "cos") for angle in angles], [{"a": -3}])


def test_multiples_of_pi_keep_their_values():
    multiples = "n", "-3*n", "2*n", "n*m", "ev*n", "n**2 + m", "n/2", "ev/2", "n*a", "1/m", "n + 1/2"
    sources = [f"{f}(({k})*pi + {u})" for f in ("sin", "cos") for k in multiples for u in (0, "a")]
    _keeps_its_value(sources, [{"n": k, "m": 3, "ev": 2, "a": 0.375} for k in (-1, 2)])


@pytest.mark.parametrize(
    "source",
    [
        "zeta(2)",
        "zeta(4)",
        "zeta(12)",
        "polygamma(3,1)",
        "polygamma(3,1/2)",
        "beta(3/2,2)",
        "lowergamma(2,1)",
        "atan(3**(1/2))",
        "atan(-3**(-1/2))",
    ],
)
def test_a_closed_form_is_that_of_sympy(source):
    closed = str(sp.sympify(source)).replace("sqrt(3)", "3**(1/2)")
    assert confirm(text(algebra(f"{source} == {closed}"))).trusted == ()
    with pytest.raises(Rejected):
        confirm(text(algebra(f"{source} == 2*({closed})")))


def test_an_image_need_only_agree_within_its_space():
    def substituted(body):
        integral, ray = "Int(x, (pos + x**2)**b, between(0, oo))", "between(0, oo)"
        image, valued = f"Int(x, {body}/x**(1/2)/2, {ray})", f"Almost(x, pos + x**2 > 0, {ray})"
        arguments = {"integral": integral, "name": "power", "a": "0", "b": "1/2", "sign": 1, "space": ray}
        return text(step("substitute", f"{integral} == {image}", f"integrable({image})", valued, **arguments))

    assert confirm(substituted("(pos + x)**b")).trusted == ()
    with pytest.raises(Rejected):
        confirm(substituted("(pos + 2*x)**b"))
