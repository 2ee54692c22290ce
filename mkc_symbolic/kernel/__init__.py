"""The trusted kernel: these rules, and those of ``kernel.concrete``, are the only makers of theorems."""

from .arithmetic import algebra, antisymmetry, log_bound, log_tight, nonzero, sign, square_root
from .calculus import (
    continuous,
    differentiate,
    divergence,
    fundamental,
    leibniz,
    lhopital,
    limit_sign,
    locally,
    majorant,
    quotient,
)
from .integration import (
    count,
    covers,
    defined,
    defined_inside,
    dominate,
    finite,
    fubini,
    gaussian,
    linear,
    monotone,
    pick,
    reindex,
    swap,
    telescope,
    vanishing,
    write_out,
)
from .logic import (
    assume,
    bound,
    cases,
    discharge,
    exchange,
    generalize,
    instantiate,
    member,
    restrict,
    specialize,
    vacuous,
)
from .theorem import Theorem
