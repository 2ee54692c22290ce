"""For each rule, right steps. Each condition is needed: without it the step must be rejected."""

from tests.recheck.builder import algebra, given, step

LOG = given("eq(w*(a*log(a/b) - a + b), 0)")
SPLIT = given("splits(W, Int(a, Int(b, join(a, b), B), A))")
UNIT, N, RD = "between(0, 1)", "steps(1, K)", "euclidean(K)"
AXIS = given(f"i in {N}")
SLOPE = given("All(x, D(x, f(x)) == g(x), between(a, b))")
F, G = "Int(x, f(x), X)", "Int(x, g(x), X)"
CASES = [algebra("u*u >= u*u", case) for case in ("u > 0", "u == 0", "-u > 0", "u >= 0", "-u >= 0")]
BELL = "exp(-(y - c)**2/(2*v))"


def both(goal, *conditions, **arguments):
    return step("sign", goal, *conditions, goal=goal, **arguments)


def put(conclusion, theorem, values, *conditions):
    """An instance whose hypotheses are only those named."""
    return step("instantiate", conclusion, *conditions, theorem=theorem, values=values, drop=theorem.hypotheses)


def majorant(inner="All", lower="l(x)", derivative="D(t, f(t, x))"):
    return step(
        "majorant",
        "dominated(Deriv(t, Int(x, f(t, x), X), both, s))",
        "integrable(Int(x, l(x), X))",
        "integrable(Int(x, h(x), X))",
        above_lower=given(f"Almost(x, {inner}(t, {derivative} >= {lower}, {UNIT}), X)"),
        below_upper=given(f"Almost(x, {inner}(t, h(x) >= {derivative}, {UNIT}), X)"),
        membership=given(f"s in {UNIT}"),
    )


def substitute(conclusion, name, a, b, sign, space, *conditions):
    integral, image = conclusion.split(" == ")
    arguments = {"integral": integral, "name": name, "a": a, "b": b, "sign": sign, "space": space}
    return step("substitute", conclusion, f"integrable({image})", *conditions, **arguments)


# fmt: off
RIGHT = [
    step("assume", "u > 0", "u > 0", proposition="u > 0"),
    step("discharge", "u != 0", drop=["u > 0"], proofs=[both("u > 0", "u**3 > 0", "u >= 0")],
         theorem=step("nonzero", "u != 0", "u > 0", term="u", negative=False)),
    put("1/b > 0", given("a > 0"), [("a", "1/b")], "1/b > 0"),
    put("c*c > 0", both("pos*pos > 0"), [("pos", "c")], "c > 0"),
    put("1/b == 1/b", algebra("a == a"), [("a", "1/b")], "b != 0"),
    put("log(c) == log(c)", algebra("f(c) == f(c)"), [("f(x)", "log(x)")], "c > 0"),
    put("Int(x, p(x)/z, Y) == 1", given("Int(x, q(x), X) == 1"), [("q(x)", "p(x)/z"), ("X", "Y")],
        "Int(x, p(x)/z, Y) == 1"),
    put("All(y, f(x, y) > 0, between(0, b))", given("All(x, f(a, x) > 0, X)"), [("a", "x"), ("X", "between(0, b)")],
        "All(y, f(x, y) > 0, between(0, b))", "b > 0"),
    step("generalize", "All(x, f(x) != 0, X)", "All(x, f(x) > 0, X)", drop=["f(x) > 0"], var="x", space="X",
         almost=False, theorem=step("nonzero", "f(x) != 0", "f(x) > 0", term="f(x)", negative=False)),
    step("specialize", "f(2*t) > 0", theorem=given("All(x, f(x + t) > 0, X)"), membership=given("t in X")),
    step("vacuous", "c > 0", "b - a > 0", theorem=given("Almost(x, c > 0, between(a, b))")),
    step("restrict", "All(x, f(x) > 0, between(c, d))", "c >= 0", "1 - d >= 0", part="between(c, d)",
         theorem=given(f"All(x, f(x) > 0, {UNIT})")),
    step("exchange", f"Almost(y, All(x, h(x, y) > 0, {N}), Y)",
         theorem=given(f"All(x, Almost(y, h(x, y) > 0, Y), {N})")),
    step("cases", "u*u >= u*u", "u >= 0", drop=["u > 0", "u == 0"], term="u", if_positive=CASES[0], if_zero=CASES[1]),
    step("trichotomy", "u*u >= u*u", drop=["u > 0", "u == 0", "-u > 0"], term="u",
         if_positive=CASES[0], if_zero=CASES[1], if_negative=CASES[2]),
    step("either", "u*u >= u*u", drop=["u >= 0", "-u >= 0"], term="u", if_above=CASES[3], if_below=CASES[4]),
    step("member", "t + 1 in steps(0, b)", "b - t - 1 >= 0", term="t + 1", space="steps(0, b)",
         like=given("t in steps(0, oo)")),
    step("bound", "b - t > 0", membership=given("t in between(a, b)"), which=-1),
    algebra("w*a > w*b", "w > 0", using=[("w", given("a > b"))]),
    algebra("f(a + 1) == c", rewrites=[given("a == 0"), given("f(1) == c")]),
    algebra("log(a*a - 1) == log(a - 1) + log(a + 1)", "a*a - 1 > 0", "a - 1 > 0", "a + 1 > 0", factors=["a - 1"]),
    algebra("p*log(p/q) == p*log(p) - p*log(q)", "p >= 0", "q > 0"),
    algebra("(a*b)**(1/2) == a**(1/2)*b**(1/2)", "a >= 0", "b >= 0"),
    algebra("u**(e + 1) == u*exp(e*log(u))", "u > 0"),
    both("a*b + exp(c) > 0", "a*b >= 0", positive_term="exp(c)"),
    step("log_bound", "a*log(a/b) > a - b", "a >= 0", "b > 0", "a - b != 0", a="a", b="b", strict=True),
    step("log_tight", "w*(a - b) == 0", "a >= 0", "b > 0", weight="w", a="a", b="b", tight=LOG),
    step("nonzero", "u != 0", "-u > 0", term="u", negative=True),
    step("antisymmetry", "a == b", at_least=given("a >= b"), at_most=given("b >= a")),
    step("square_root", "a - b == 0", term="a - b", square_is_zero=given("(a - b)**2 == 0")),
    step("unequal", "t != 0", "s != 0", term="t", weight="w", equation=given("w*t == s")),
    step("whole", "t - 1 >= 0", positive=given("t > 0"), memberships=[given("t in steps(-oo, oo)")]),
    step("change", "f(x) > 0", "x == 2", "f(x) > 0", drop=["f(2) > 0"], goal="f(x) > 0", var="x", value="2",
         instance=given("f(2) > 0"), facts=["f(x) > 0"]),
    step("each_point", "All(y, y*y == y, points(0, 1))", drop=["x == 0", "x - 1 == 0"],
         goal="All(y, y*y == y, points(0, 1))",
         instances=[algebra("x*x == x", using=[(w, given(h))]) for w, h in (("x - 1", "x == 0"), ("x", "x - 1 == 0"))]),
    step("off_points", "Almost(x, f(x) > 0, R)", "All(x, f(x) > 0, between(-oo, c))",
         "All(x, f(x) > 0, between(c, oo))",
         goal="Almost(x, f(x) > 0, R)", cuts=["c"]),
    step("linear", f"Int(x, h(x), X) == c*{F} - {G}", f"integrable({F})", f"integrable({G})",
         pointwise=given("Almost(x, h(x) == c*f(x) - g(x), X)"), pieces=[("c", F), ("-1", G)]),
    step("monotone", "Int(x, f(x), between(a, b)) > 0", "integrable(Int(x, f(x), between(a, b)))", "b - a > 0",
         pointwise=given("All(x, f(x) > 0, between(a, b))")),
    step("vanishing", "Almost(x, f(x) == 0, X)", pointwise=given("All(x, f(x) >= 0, X)"),
         zero_integral=given(f"{F} == 0")),
    step("dominate", "integrable(Int(x, h(x), X))", f"integrable({F})", f"integrable({G})",
         above_lower=given("All(x, h(x) >= f(x), X)"), below_upper=given("All(x, g(x) >= h(x), X)")),
    step("swap", "Int(x, k(x)*Int(y, w(x, y), Y), X) == Int(y, Int(x, k(x)*w(x, y), X), Y)",
         "integrable(Int(x, k(x)*Int(y, w(x, y), Y), X))", "Almost(x, Almost(y, w(x, y) >= 0, Y), X)",
         factor="k(x)", inner="Int(y, w(x, y), Y)", var="x", space="X"),
    step("fubini", "Int(x, Int(y, w(x, y), Y), X) == Int(y, Int(x, w(x, y), X), Y)",
         "integrable(Int(x, Int(y, w(x, y), Y), X))", "integrable(Int(x, Int(y, abs(w(x, y)), Y), X))",
         integral="Int(x, Int(y, w(x, y), Y), X)"),
    step("reindex", "Int(x, f(x), W) == Int(a, Int(b, f(join(a, b)), B), A)", "integrable(Int(x, f(x), W))",
         splitting=SPLIT, integral="Int(x, f(x), W)"),
    step("covers", "All(a, All(b, join(a, b) in W, B), A)", splitting=SPLIT),
    step("gaussian", f"Int(y, (y - c)**4*{BELL}, R) == 3*v**2*(2*pi*v)**(1/2)", "v > 0",
         var="y", space="R", mean="c", variance="v", order=4),
    step("gaussian", f"Int(y, exp(-Int(j, (coord(y, j) - coord(c, j))**2, {N})/(2*v)), {RD}) == (2*pi*v)**(K/2)",
         "v > 0",
         var="y", space=RD, mean="c", variance="v", order=0),
    step("finite", f"integrable(Int(k, log(f(k)), {N}))", f"All(k, f(k) > 0, {N})", integral=f"Int(k, log(f(k)), {N})"),
    step("defined", f"integrable({F})", theorem=given(f"p*log({F}) == 0"), part=F),
    step("defined_inside", "Almost(x, smooth(D(x, f(x))), X)", part="D(x, f(x))",
         theorem=given("integrable(Int(x, x*D(x, f(x)), X))")),
    step("count", "Int(k, 1, steps(n, m)) == m - n + 1", "m - n + 1 >= 0", var="k", space="steps(n, m)"),
    step("pick", f"Int(j, delta(j, i)/f(j), {N}) == 1/f(i)", f"All(j, f(j) != 0, {N})", body="1/f(j)", var="j",
         membership=AXIS),
    step("write_out", "Int(k, f(k), points(a, b)) == f(a) + f(b)", "integrable(Int(k, f(k), points(a, b)))",
         "a - b != 0",
         integral="Int(k, f(k), points(a, b))"),
    step("write_out", "Int(k, k, steps(1/2, 7/2)) == 6", "integrable(Int(k, k, steps(1/2, 7/2)))",
         integral="Int(k, k, steps(1/2, 7/2))"),
    step("telescope", "g(n) == g(0)", "n >= 0", each_step=given("All(k, g(k) == g(k - 1), steps(1, n))")),
    step("antidifference", "Int(k, g(k + 1) - g(k), steps(1, n)) == g(n + 1) - g(1)", "n >= 0",
         primitive="g(k)", var="k", space="steps(1, n)", integers=[]),
    step("empty", "Int(k, f(k), steps(a, b)) == 0", "a - b > 0", integral="Int(k, f(k), steps(a, b))"),
    step("cut", "Int(k, f(k), steps(0, oo)) == Int(k, f(k), steps(0, n - 1)) + Int(k, f(k), steps(n, oo))", "n >= 0",
         "integrable(Int(k, f(k), steps(0, oo)))", integral="Int(k, f(k), steps(0, oo))", point="n",
         whole_converges=True, integers=[]),
    step("shift", "Int(k, f(k), steps(0, oo)) == Int(k, f(n - k), steps(-oo, n))",
         "integrable(Int(k, f(n - k), steps(-oo, n)))", integral="Int(k, f(k), steps(0, oo))", offset="n", sign=-1),
    substitute("Int(x, f(x), between(a, oo)) == Int(u, -b*f(a + b*u), between(-oo, 0))",
               "affine", "a", "b", -1, "between(-oo, 0)", "-b > 0"),
    substitute(f"Int(x, f(x), {UNIT}) == Int(u, f(exp(-u))*exp(-u), between(0, oo))", "exp", "0", "-1", -1,
               "between(0, oo)"),
    substitute(f"Int(x, f(x), between(-oo, 0)) == Int(u, f(log(u))/u, {UNIT})", "log", "0", "1", 1, UNIT),
    substitute(f"Int(x, f(x), between(1, oo)) == Int(u, f(1/u)/u**2, {UNIT})", "power", "0", "-1", -1, UNIT),
    substitute("Int(x, f(x), between(0, pi/2)) == Int(u, f(atan(u))/(1 + u**2), between(0, oo))",
               "atan", "0", "1", 1, "between(0, oo)"),
    step("rotate", "Int(x, f(cos(n*x)), between(0, 2*pi)) == Int(x, f(cos(n*(x + c))), between(-pi, pi))",
         "integrable(Int(x, f(cos(n*(x + c))), between(-pi, pi)))", integral="Int(x, f(cos(n*x)), between(0, 2*pi))",
         offset="c"),
    step("differentiate",
         "D(x, abs(x)*log(f(x*x))) == x*log(f(x*x))/abs(x) + 2*x*abs(x)*Deriv(v, f(v), both, x*x)/f(x*x)",
         "x != 0", "f(x*x) > 0", "smooth(Deriv(v, f(v), both, x*x))",
         body="abs(x)*log(f(x*x))", var="x", direction="both", memberships=[]),
    step("differentiate", "Deriv(x, coord(x, j)**2, axis(i, K), x) == 2*coord(x, j)*delta(i, j)", f"x in {RD}",
         body="coord(x, j)**2", var="x", direction="axis(i, K)", memberships=[AXIS]),
    step("leibniz", "D(t, Int(x, f(t, x), X)) == Int(x, D(t, f(t, x)), X)", "dominated(D(t, Int(x, f(t, x), X)))",
         "integrable(Int(x, f(t, x), X))", integral="Int(x, f(t, x), X)", var="t", direction="both"),
    majorant(),
    step("divergence", "Int(x, D(x, f(x)), R) == 0", "integrable(Int(x, f(x), R))", "integrable(Int(x, D(x, f(x)), R))",
         "All(x, smooth(D(x, f(x))), R)", flux="f(x)", var="x", direction="both", index=[]),
    step("fundamental", "Int(x, D(x, f(x)), between(a, b)) == Lim(x, f(x), left, b) - Lim(x, f(x), right, a)",
         "b - a > 0",
         "integrable(Int(x, D(x, f(x)), between(a, b)))", "All(x, smooth(D(x, f(x))), between(a, b))",
         flux="f(x)", var="x", space="between(a, b)"),
    step("antiderivative", "Int(x, 1/x, between(1, b)) == log(b)", "b - 1 >= 0", "b > 0",
         "All(x, x > 0, between(1, b))",
         primitive="log(x)", var="x", space="between(1, b)"),
    step("locally", "Deriv(x, f(x), both, s) == Deriv(x, g(x), both, s)", "smooth(Deriv(x, g(x), both, s))",
         equal=given(f"All(x, f(x) == g(x), {UNIT})"), local="Deriv(x, g(x), both, s)",
         membership=given(f"s in {UNIT}")),
    step("limit_sign", "Lim(x, f(x), right, a) >= 0", "smooth(Lim(x, f(x), right, a))", "b - a > 0",
         nonnegative=given("All(x, f(x) >= 0, between(a, b))"), limit="Lim(x, f(x), right, a)", membership=None),
    step("quotient", "Deriv(x, f(x), left, s) == Lim(x, (f(x) - f(s))/(x - s), left, s)",
         "smooth(Deriv(x, f(x), left, s))", derivative="Deriv(x, f(x), left, s)"),
    step("continuous", "Lim(x, f(x), left, s) == f(s)", "smooth(Deriv(x, f(x), both, s))",
         limit="Lim(x, f(x), left, s)"),
    step("lhopital", "Lim(x, (f(x) - v)/(x - a), right, a) == Lim(x, g(x), right, a)", "smooth(Lim(x, g(x), right, a))",
         "b - a > 0", derivative=SLOPE, start=given("Lim(x, f(x), right, a) == v")),
    step("mean_value", "All(x, f(x) > 0, between(a, b))", "All(x, -g(x) > 0, between(a, b))",
         "Lim(x, f(x), left, b) >= 0",
         kind="positive", derivative=SLOPE, from_left=False),
    step("arch", "-cos(z) > 0", "z - pi/2 > 0", "3*pi/2 - z > 0", kind="positive", wave="cos(z)", n=1),
    step("definition", "factorial(z) == gamma(z + 1)", "z + 1 > 0", term="factorial(z)"),
    step("recurrence", "gamma(z) == (z - 1)*gamma(z - 1)", "z > 0", "z - 1 > 0", term="gamma(z)"),
    step("duplication", "gamma(z) == 2**(z - 1)*gamma(z/2)*gamma(z/2 + 1/2)/pi**(1/2)", "z > 0", term="gamma(z)"),
    step("addition", "cos(a + b) == cos(a)*cos(b) - sin(a)*sin(b)", term="cos(a + b)", part="a"),
    step("pythagoras", "sin(1/a)**2 + cos(1/a)**2 == 1", "a != 0", angle="1/a"),
    step("absolute", "abs(u) == -u", "-u >= 0", term="abs(u)", negative=True),
    step("defining", "Int(k, 3*(1/2)**k, steps(1, oo)) == 3",
         name="geometric", var="k", values=["1/2"], orders=[0], integers=[]),
    step("enclosure", "gamma(k - 1) > 0", goal="gamma(k - 1) > 0", bounds=[given("k - 2 > 0")], bits=64, boxes=1),
]

TRUSTED = [
    step("enclosure", "exp(1) - 2 > 0", goal="exp(1) - 2 > 0", bounds=[], bits=64, boxes=1),
    step("sturm", "x*x - x + 1 > 0", goal="x*x - x + 1 > 0", var="x", lo="-oo", hi="oo"),
    step("tends", "Lim(x, sin(x)/x, both, 0) == 1", limit="Lim(x, sin(x)/x, both, 0)"),
    step("converges", "integrable(Int(x, exp(-x*x), R))", integral="Int(x, exp(-x*x), R)", cuts=[]),
    step("defining", "Int(x, exp(-x), between(0, oo)) == 1", name="gamma", var="x", values=["1"], orders=[0],
         integers=[]),
    step("riemann", f"Int(x, x, {UNIT}) >= 1/3", f"integrable(Int(x, x, {UNIT}))", integral=f"Int(x, x, {UNIT})",
         boxes=9),
    step("integral_test", "Int(x, exp(-x), steps(1, oo)) >= Int(x, exp(-x), between(1, oo))",
         "integrable(Int(x, exp(-x), steps(1, oo)))", "integrable(Int(x, exp(-x), between(1, oo)))",
         derivative=given("All(x, D(x, exp(-x)) == -exp(-x), between(0, oo))"), falls=True),
]
# fmt: on
