"""Every limit on input and time. docs/limits.md lists them for users."""

DEFAULT_TIMEOUT = 30.0  # seconds for one public call
FIT_TIMEOUT = 120.0  # seconds for one fit, which may pass over millions of rows
MAX_NODES = 1_000_000  # symbols, numbers and operations in one expression
MAX_DEPTH = 100  # levels of nesting in one expression
MAX_NUMBER_DIGITS = 100_000  # in one number of an expression
MAX_DIGITS = 1000  # asked of evaluate
MAX_MEMORY = 4 * 2**30  # bytes for one public call
MAX_IDLE_MEMORY = 2**30  # bytes that a worker may hold between calls; a larger one is replaced
MAX_REMEMBERED_BLOCKS = 100_000  # of Python's memory, about 8 MiB, that a worker's caches keep from call to call
MAX_SHARED_BLOCKS = 2_500_000  # likewise from one claim to the next, since claims share integrals and lemmas
MAX_STATES = 1_000_000  # states of a finite law that are listed one by one
MAX_DECIDED_STATES = 10_000  # on which .strict and .contracts are read off an operator's matrix
MAX_ENTRIES = 1_000_000  # of that matrix that are held as exact numbers, apart from what all rows have in common
MAX_PATTERN = 250_000_000  # entries of a kernel's formula whose signs are read
CLAIM_TIMEOUT = 600.0  # seconds for one claim of the catalogue, or one cell of a notebook
POLL_SECONDS = 0.1  # of one wait for a worker: waiting in slices lets Ctrl-C through on Windows
PROGRESS_AFTER_SECONDS, PROGRESS_SECONDS = 2.0, 0.25  # until a progress bar shows, and between two drawings of it
MAX_QUADRATURE_DIMENSIONS = 3  # of one held integral in an exported loss; beyond it, seeded draws
DRAWS = 2**13  # of such an integral
MAX_DRAWS = 2**24  # for each row of a sampled loss
MAX_HELD_NODES = 2**24  # terms of nested sums and integrals in an exported loss, for one row
MAX_KEPT_BYTES = 2**29  # of arrays that a fit computes from its data alone; the rest is computed anew each time
MAX_WRITTEN_OUT = 64  # terms of a finite sum that a loss writes out; a longer sum stays held
MAX_HELD_VARIABLES = 24  # variables of one sum or integral that a loss leaves held
MAX_FITTED_ENTRIES = 6_000_000  # of all the parameters of a fit
PRINTED_ROWS = 16  # of a table that a verdict prints
MAX_COVARIANCE = 8_000  # estimated entries of a fit whose errors are asked for

# Budgets inside one call. A step is a unit of counted work, about a millisecond's worth.
QUICK_STEPS = 300  # for a guess that is one of many
TRIAL_STEPS = 1_500  # for one candidate of a search, or a question whose answer only tidies a result
SEARCH_STEPS = 4_000  # for one closed form, limit or test of convergence
LONG_STEPS = 12_000  # for the main search of a public call
HURRIED_SHARE = 0.04  # of those steps and of the next seconds, where a held integral serves as well as a closed form
QUICK_SYMPY_SECONDS = 1.0  # for one call into sympy that only tidies a result
SYMPY_SECONDS = 3.0  # for any other one
STEPS_PER_SECOND = 1_000  # charged for a call into sympy that had to be stopped
WORKER_START_SECONDS = 120.0  # for a worker to start, or to import what a call needs
WORKER_GRACE_SECONDS = 5.0  # past a call's time limit, after which a worker ends itself
REMEMBERED_ANSWERS = 2**14  # of one kind, in one call

# notation/
MAX_SPELLED_TERMS = 2_000  # into which the sums of a model of vectors are written out, for what needs its coordinates
QUICKLY_SPELLED_TERMS = 300  # up to which that is tried as well, where the arrays gave no answer as they stand
MAX_LISTED_HIDDEN_STATES = 4_096  # of hidden units that are not independent
MAX_MATRIX_POWER = 8
MAX_EXPLICIT_ROWS = 2  # of a matrix whose inverse and determinant are written out; twice that for an explicit one
MAX_MINOR_ROWS = 3  # of a positive definite matrix whose minors are all taken as facts
FEW_STATES = 4  # of one site, over which a sum is written out
FEW_ENTRIES = 4  # of the vectors of a model that is derived in its coordinates, though it could stay whole

# analysis/
PROVER_GOALS = 700  # that one question about a sign may open
CALCULUS_STEPS, CALCULUS_DEPTH = 9_000, 24  # for a search for a sign that floats guide, and how deeply its goals nest
CALCULUS_LENGTH, CALCULUS_CUT_LENGTH = 900, 50  # of one goal there, and of the formula for a turning point
CALCULUS_POINTS = 24  # at which floats try a goal there
CALCULUS_ORDER = 6  # of the derivatives that it takes in a row
CALCULUS_TURNS, CALCULUS_BOXES = 3, 300  # turning points of one term that have no formula, and boxes around each
SIGN_STEPS = 4_000  # for the sign of one term
POSITIVITY_STEPS = 3_000  # for a proof that a formula is not negative, or a search for a point at which it is
OPEN_QUESTIONS = 10  # about the parameters, at once, while a formula is cut into cases
INTEGRAL_QUESTIONS = 3  # likewise in one search for a closed form

# supports/ and densities/
MAX_CHECKED_STATES = 512  # on which a law's validity is checked one by one
MAX_CHECKED_ENTRIES = 12  # of the vectors of a law that is written out for the theorem of its validity
MAX_TRIAL_STATES = 1024  # of a trial law that is written state by state
NEWTON_STEPS = 300  # towards the multipliers of a maximum-entropy law

# claims/
MASS_DIGITS = 5  # to which a model that is used by quadrature or as a witness must have mass 1

# derivation/
FLUX_STEPS = 40_000  # values of a short formula, to measure the flux through one surface
MAX_PROVED_STATES = 16  # of a model of one variable whose whole derivation is made one theorem
LISTED_STATES = 8  # of one number that is drawn, up to which each has a formula of its own
MAX_DRAWN_APART = 12  # entries of a law of vectors that is drawn in its coordinates, if it cannot be drawn whole
SPELLED_KERNEL = 6  # entries of a model, up to which a kernel that moves with the parameters is searched for a loss
SPELLED_WALK = 8  # and its states times the steps, for a composition of such kernels

# operators/ and objectives/
VALIDATED_ROWS = 8  # the greatest size of an array at which a loss is compared with its contraction
GRID_ORDERS = 4, 5, 6, 8, 11, 16, 23, 32, 45  # nodes on each axis there, until two orders agree
MAX_GRID_NODES, MAX_GRID_TERMS = 400_000, 6_000_000  # of the data; and with those of the integrals at each
TRIAL_PAIRS = 120  # of laws, among which a witness against ``.contracts`` or ``.strict`` is sought
MAX_PROVED_ENTRIES = 36  # of a kernel's table that is written into the theorem of such a verdict
OVERLAP_STEPS = 16, 400  # of bisection for the least overlap of two rows: in floating point, and exact
OVERLAP_CELLS, OVERLAP_PAIRS = 400_000_000, 20_000  # entries of rows compared in floating point; pairs compared exactly

# checking/
CHECK_PROOF_STEPS = 15_000  # for one search for a proof of a claim, or for bounds that refute it
CHECK_CONVERGENCE_STEPS = 1_000  # for freeing a finished proof of hypotheses that integrals are finite
CHECK_VALUE_STEPS = 8_000  # for the value of one integral or sum in it
CHECK_SAMPLING_STEPS = 10_000  # for all the points at which an undecided claim is tried
CHECK_QUESTIONS = 5  # about the parameters of a claim, open at once
CHECK_POINTS = 60  # at which a claim is tried, if it holds an integral or a sum
CHECK_WITNESSES = 12  # points of one case that are put into the claim as it was typed
CHECK_POINTS_PAST_A_VOID = 40  # searched for a counterexample, once a side is known to be undefined at one
CHECK_DOUBTED_POINTS = 4  # at which digits show a difference, before no more bounds are tried
CHECK_DIGITS = 30, 120, 500, 1000  # tried in turn, while a difference looks like 0
CHECK_SUMMED_TERMS = 5_000  # that are added one by one at a witness, if the kernel has no quicker way
CHECK_INSTANCES = 16  # of one assumption "for all x", for one sign
CHECK_SHAPES = 16  # that the ratio of one Gibbs term is built from
CHECK_VARIABLES = 6  # of a joint law whose entropies are compared
CHECK_STATES = 64  # of a law whose sums are written out
CHECK_WRITTEN_VALUES = 16  # of laws on few states, for a proof about those numbers alone
CHECK_UNKNOWN_VALUES = 4  # of those, that are left once the masses are 1 and all that can has cancelled
CHECK_MULTIPLIERS = 3  # that are solved for, in a bound on an entropy by means
CHECK_POSITIVE_TERMS = 3  # of a sum, among which a positive one is sought
CHECK_SUBGOALS = 4  # inequalities that are open at once, each a step in the proof of the last
CHECK_GREEDY_PIVOTS = 200  # of the simplex method, before it takes a slower rule that is sure to end
CHECK_CHOICES = 500  # of a formula, or of a kind of tail, for every function of a claim
CHECK_ORDERED = 5  # variables of one integral whose orders are all compared
CHECK_CHAINED = 6  # tangents, squares and rearrangements in a row
CHECK_CHAINED_BLINDLY = 3  # where no random model meets the assumptions, or gives the claim a value
CHECK_OPENED_GOALS = 40  # that one search among those may open
CHECK_RAISED = 6  # the highest power to which both sides of a claim are raised
CHECK_GUESSED_MODELS = 64  # in which such a step is tried first, in floats
CHECK_GUESSED_POINTS = 3  # of each space in those models
CHECK_SHORT_SUM = 12  # terms of a sum in a claim that are first read one by one
CHECK_EXACT_TERMS = 400  # of a series that are kept exactly, for a difference far below the width of a box
# Ever finer: the boxes for an integral, where its tail starts, and where that of a sum starts.
CHECK_GRIDS = (24, 8, 100), (300, 40, 2000)
CHECK_FINE_GRIDS = (24, 8, 100), (300, 40, CHECK_EXACT_TERMS), (3000, 200, 20_000)
CHECK_TABLES = 60, 1_500  # finite models that are tried before the search for a proof, and after it
CHECK_DESCENTS = 10, 40  # generations of one search in floating point, before the search for a proof and after it
CHECK_DESCENT_STEPS = 120, 400  # for one such search
CHECK_BATCH = 8, 128, 150_000  # the least and the most laws in one generation, and the entries that it should compute
CHECK_ARRAY_ENTRIES = 4_000_000  # of one array in it
CHECK_LISTED_STATES = 100  # of one of its tables
CHECK_DEGREE = 12  # of a polynomial that is integrated from its values between the steps of a witness
CHECK_REPAIRS = 12  # steps of Newton's method towards the equations that are assumed
CHECK_STEP_SECONDS = 10.0  # for one rule of the kernel, such as a fine enclosure, which counts no steps

# export/ and fitting/
FIT_NEWTON_STEPS = 80  # from one start
FIT_GRADIENTS = 20_000  # in the search of a large fit
FIT_SMALL = 30  # estimated entries, up to which a fit tries several starts and measures its own rounding
FIT_CURVED, FIT_SEEDS = 12, 4  # past so many, arrays of no exponential family get the large search, from these starts
FIT_RETRIED = 100  # up to which the search for small fits takes over if the search for large fits fails
FIT_IRREGULAR = 1024  # and up to which it does so for a loss with kinks, callables or conditions that tie parameters
FIT_DENSE = 2_500  # up to which a slow search may measure the whole Hessian
FIT_PRINTED = 600, 2_000_000  # estimated entries, and those times rows, up to which printing a fit computes its errors
REMEMBERED_FITS = 4  # whose code a worker keeps
SOLVING_SECONDS = 10.0  # for one call into sympy on the equations of a closed-form estimator

# numerics/
ZERO_ROUND_STEPS = 1_000  # at one precision; a value that still looks like zero after a longer round is given up
BREAK_BOXES, MARK_BOXES = 400, 60  # of bisection, to find where an integrand changes branch, and its peaks and poles
