"""Vincent (2011): denoising score matching is score matching of the noised data."""

from sympy import S, exp, log, pi

from mkc_symbolic.prove import *

# The setting

(d,) = sizes("d")
x, y, i, theta, sigma = variables("x y i theta sigma")
p, k, psi = functions("p k psi")
R = Vectors(d, i)
Rd, score = R.space, R.vector(psi, y, theta)


def score_of(law):
    return R.gradient(log(law), y)


class Noised:
    """Data x from p on the space X, and a noisy copy y of each, with the density ``noise``."""

    def __init__(self, noise, X):
        self.X, self.joint = X, p(x) * noise
        self.q = q = notation("q(#1)", "q(#1)", lambda _: Int(self.joint, x, X))(y)
        self.explicit = Mean(q, R.squared_norm(score - score_of(q)) / 2, y, Rd)
        of_data, of_noise = Mean(q, R.squared_norm(score_of(q)) / 2, y, Rd), self.half_square(score_of(noise))
        self.constant = notation("C", "C", lambda: of_data - of_noise)()
        self.given = [
            density(p(x), x, X),
            everywhere(Integrable(q), y, Rd),
            everywhere(Dominated(R.gradient(q, y)), y, Rd, i, R.axes),
            [Integrable(mean) for mean in (self.explicit, of_data, of_noise)],
        ]

    def half_square(self, vector):
        return Mean(self.joint, R.squared_norm(vector) / 2, y, Rd, x, self.X)


# Any noise

X = Space("X")
data, target = Noised(k(y, x), X), score_of(k(y, x))
smooth_noise = [
    markov_kernel(k(y, x), x, X, y, Rd, positive=True),
    everywhere(Smooth(R.gradient(k(y, x), y)), x, X, y, Rd, i, R.axes),
]


@same_argmin(
    "Any positive, smooth noise",
    theta,
    data.explicit,
    data.half_square(score - target),
    data.constant,
    given=[data.given, smooth_noise],
)
def any_noise(s):
    point, q, joint = s.almost_every(y, Rd), data.q, data.joint
    point.close(positive_mean(point, p(x), k(y, x), x, X))
    axis = point.every(i, R.axes)
    axis.close(
        axis.calc(q * score_of(q))
        .eq(R.gradient(q, y), why="the slope of a logarithm")
        .eq(Int(p(x) * R.gradient(k(y, x), y), x, X), why="differentiate under the integral")
        .eq(Int(joint * target, x, X), why="the slope of a logarithm, backwards")
        .qed()
    )
    swapped = point.swap(Int(Int(joint * score * target, x, X), i, R.axes))
    cross_terms = Eq(q * R.dot(score, score_of(q)), Int(joint * R.dot(score, target), x, X))
    agree = point.integrate(point.have(cross_terms, by=swapped, why="take the inner product with ψ"))
    return s.have(s.goal, by=agree, why="expand both squares: the means of ‖ψ‖² agree, and so do the cross terms")


# Gaussian noise

bell = R.normal(y, x, sigma**2)
blurred, towards_the_data = Noised(bell, Rd), (R.vector(x) - R.vector(y)) / sigma**2


@same_argmin(
    "Gaussian noise",
    theta,
    blurred.explicit,
    blurred.half_square(score - towards_the_data),
    blurred.constant,
    given=[sigma > 0, blurred.given],
)
def gaussian_noise(s):
    centre = s.every(x, Rd)
    centre.close(centre.have(Eq(Int(bell, y, Rd), 1), by=centre.accept(rules.gaussian(y, Rd, x, sigma**2))))
    general = s.use(any_noise, {k(y, x): bell, X: Rd})
    point = s.almost_every(y, Rd)
    pair = point.almost_every(x, Rd)
    pair.every(i, R.axes).have(Eq(score_of(bell), towards_the_data), why="the logarithm of a Gaussian is a parabola")
    errors = (blurred.joint * R.squared_norm(score - goal) / 2 for goal in (towards_the_data, score_of(bell)))
    same = point.both_sides(pair.both_sides(pair.have(Eq(*errors))))
    return s.have(s.goal, by=[general, same], why="the lemma for any noise")


# The claims


def normal(y, mean):
    return exp(-((y[0] - mean[0]) ** 2 + (y[1] - mean[1]) ** 2) / 2) / (2 * pi)


plane = Model(
    "Gaussian data in the plane, and a linear score",
    d=2,
    theta=1,
    p=lambda x: normal(x, (0, 0)),
    psi=lambda i, y, theta: -theta * y[i - 1],
)

section = Section(
    "Denoising score matching",
    "Vincent (2011)",
    "To match the score of noised data, it is enough to match the score of the noise.",
    notebook="vincent",
)
section.claim(
    "vincent.any_noise",
    "Explicit and denoising score matching differ by a constant",
    "The data may have zeros, and may lie on any space. The constant is free of θ.",
    any_noise,
    [Exact(Model("Unit noise", plane, X=(Line, Line), k=normal))],
)
section.claim(
    "vincent.gaussian",
    "Under Gaussian noise, the target points back to the data",
    "The model's score at y is fitted to (x − y)/σ².",
    gaussian_noise,
    [Exact(Model("Noise of variance 1/4", plane, sigma=S.Half))],
)
